"""Training an evidential segmenter: networks, losses, stages and checkpoints."""
