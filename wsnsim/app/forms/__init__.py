"""Forms for a scenario's keys, made from its schema."""
