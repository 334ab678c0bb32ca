"""Errors, settings, time, progress, random streams and size limits."""
