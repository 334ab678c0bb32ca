"""A scenario as shapes and nodes that a user can edit, and what an edit would do."""
