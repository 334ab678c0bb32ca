"""The physical world: the site, the field on it, where nodes stand and what they sense."""
