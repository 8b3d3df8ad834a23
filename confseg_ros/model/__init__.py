"""The model file: one ONNX graph from image and thresholds to masks and scores."""
