"""What can be worked out without a run: GLS, exact moments and the paper's bounds."""
