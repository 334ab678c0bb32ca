"""The searches for a layout: greedy, local and for the least cost."""
