"""Radios without collisions: the disk, a graph and measured links."""
