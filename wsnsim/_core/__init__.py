"""Errors, settings, time, random streams and size limits."""
