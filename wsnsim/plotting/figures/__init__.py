"""Still figures, drawn with Matplotlib."""
