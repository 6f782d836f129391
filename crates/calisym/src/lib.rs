//! The CaLiSym lift: symplectic networks for driven, dissipative systems.
