"""Positions, outlines and floor plans."""
