"""Where change is likely: a network of the drivers and surroundings, and a neighbourhood table."""
