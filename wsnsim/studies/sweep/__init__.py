"""Sweeps: many runs of many cases on the same seeds, wherever there are workers."""
