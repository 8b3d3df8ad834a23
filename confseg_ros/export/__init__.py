"""Making a model file from anyone's ONNX network, with no torch."""
