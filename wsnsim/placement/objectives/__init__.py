"""The errors that a search makes small."""
