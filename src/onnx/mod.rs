//! ONNX graph builder, gradients, optimiser and runtime.
