"""The TensorRT back end: building, caching, running and checking an engine."""
