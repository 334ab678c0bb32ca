"""Scenarios: read, validated, and built into the objects that a run needs."""
