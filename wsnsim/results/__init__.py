"""Outputs as plain data, out to disk and back in."""
