"""A generated street with true labels and known distances."""
