"""Animations, as GIF or MP4."""
