"""Pictures and animations, drawn from results alone."""
