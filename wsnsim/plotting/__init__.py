"""Pictures, animations and pages. They see results only."""
