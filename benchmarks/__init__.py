"""Scripts that measure every figure in the docs."""
