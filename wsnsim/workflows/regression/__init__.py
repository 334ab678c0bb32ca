"""Fitting a table by SGN and by GLS."""
