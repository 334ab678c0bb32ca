"""Scenarios: read, validated, and built into the objects of the floors below."""
