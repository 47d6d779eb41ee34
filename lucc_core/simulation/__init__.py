"""From a scenario to its maps: the plan, the model that carries it out, the run, and many runs."""
