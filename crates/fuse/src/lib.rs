//! Compiles a captured burn graph into a fused, differentiated CPU program.
