"""The room's board of named scenarios."""
