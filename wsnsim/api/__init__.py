"""The public functions. Each checks its output, computes, saves and then draws."""
