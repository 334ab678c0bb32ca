"""SGN's errors without a run."""
