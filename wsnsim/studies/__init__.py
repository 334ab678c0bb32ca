"""Work made of several parts or runs: predictions, fits, calibration, plans and sweeps."""
