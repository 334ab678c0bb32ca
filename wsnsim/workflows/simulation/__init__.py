"""Checking and running one scenario."""
