"""Compiled loops that all other parts use, and the threads that run them."""
