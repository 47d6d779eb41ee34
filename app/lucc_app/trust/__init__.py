"""The views that ask how far to trust the model: its hindcast, and the intensity of its future."""
