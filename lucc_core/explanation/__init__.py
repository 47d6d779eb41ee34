"""Why here? What a fitted model makes of each driver, and what pushed one cell to change."""
