"""The tabs of the page, and the start screen."""
