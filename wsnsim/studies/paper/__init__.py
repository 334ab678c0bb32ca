"""The paper's experiments, run again, and its claims beside what they show."""
