"""The work behind each command, from its inputs to its result."""
