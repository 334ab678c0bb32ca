"""The links that a plan can rely on."""
