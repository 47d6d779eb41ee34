"""A first `study.toml`, drafted from the files in a folder."""

from .draft import draft_study

__all__ = ["draft_study"]
