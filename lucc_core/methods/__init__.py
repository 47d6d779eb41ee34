"""Each method is a choice of demand, potential and allocation rule on the one engine."""
