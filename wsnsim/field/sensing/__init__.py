"""How nodes observe the field."""
