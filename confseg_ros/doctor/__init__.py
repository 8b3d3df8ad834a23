"""Checks of a machine before it drives, each with how to mend what it finds."""
