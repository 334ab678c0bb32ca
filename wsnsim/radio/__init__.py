"""Radios: who can hear whom, and what becomes of a message on its way. Start at `base.py`."""
