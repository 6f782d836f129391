//! Exports models as safetensors, ONNX and C.
