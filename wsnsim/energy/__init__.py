"""What nodes draw from their batteries."""
