"""Builds what a scenario describes."""
