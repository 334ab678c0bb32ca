"""The SimPy run: nodes, their clocks and messages, and the recording of it."""
