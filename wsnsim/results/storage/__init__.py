"""How outputs are written, recognised and migrated."""
