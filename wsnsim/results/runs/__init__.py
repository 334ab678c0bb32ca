"""The data of a run or a mapped log."""
