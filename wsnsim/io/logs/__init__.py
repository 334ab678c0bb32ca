"""Logs of temperatures."""
