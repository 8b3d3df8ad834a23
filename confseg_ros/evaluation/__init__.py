"""Metrics, verdicts and the report."""
