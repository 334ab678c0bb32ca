"""Work made of several parts or runs: predictions, yardsticks and fits."""
