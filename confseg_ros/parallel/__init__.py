"""Mapping a function of a segmenter over frames: here, on this machine's cores or on a cluster."""
