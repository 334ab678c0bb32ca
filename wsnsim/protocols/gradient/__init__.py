"""Protocols that take stochastic gradient steps."""
