"""The "Why here?" view: what drives each transition, and what pushed one cell."""
