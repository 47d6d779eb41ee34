"""The dashboard and the `lucc` command."""
