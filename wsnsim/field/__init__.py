"""The temperature field: its models and its truths."""
