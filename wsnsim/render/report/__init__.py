"""Pages to explore: each one HTML file that works offline."""
