"""Automatic labelling (Section 4.1), and the round trip through a person."""
