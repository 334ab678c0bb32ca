"""Users' files, read into plain data."""
