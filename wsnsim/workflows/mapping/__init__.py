"""Mapping a log."""
