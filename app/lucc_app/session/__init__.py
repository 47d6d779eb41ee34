"""What the panels of one visitor watch: a scenario, its run, and the year on show."""
