"""A mapped log and its study, as plain data and in words."""
