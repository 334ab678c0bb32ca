"""Kriging, and fitting field models to readings."""
