//! Training and evaluation of dynamics models.
