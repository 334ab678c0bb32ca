"""Sites, grids, projections and layouts of nodes."""
