"""The data of a sweep."""
