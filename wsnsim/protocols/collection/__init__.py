"""Protocols that collect readings and krige them."""
