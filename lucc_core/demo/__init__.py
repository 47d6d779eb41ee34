"""The built-in study: synthetic land cover on the real geography of Zhejiang."""

from .store import demo_study_file

__all__ = ["demo_study_file"]
