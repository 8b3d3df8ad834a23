"""Choosing thresholds from labelled frames, with a bound on the risk that holds."""
