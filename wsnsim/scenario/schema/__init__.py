"""The keys of a scenario."""
