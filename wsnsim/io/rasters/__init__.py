"""Rasters of temperatures."""
