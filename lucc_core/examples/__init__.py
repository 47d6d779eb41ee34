"""Real studies by name, downloaded from their publishers."""

from .download import EXAMPLES, example_study_file

__all__ = ["EXAMPLES", "example_study_file"]
