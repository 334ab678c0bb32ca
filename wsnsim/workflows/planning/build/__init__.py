"""From a scenario and a goal to a `DesignProblem`."""
