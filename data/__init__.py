"""Open geography that the built-in demo is drawn on."""
