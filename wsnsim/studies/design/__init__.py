"""From a scenario to a plan, and from the plan to a scenario that runs."""
