"""Learning a field model from a log."""
