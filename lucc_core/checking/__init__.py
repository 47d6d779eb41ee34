"""What will be read, aligned, filled or dropped, and what may silently spoil a study."""

from .report import Report, check_study

__all__ = ["Report", "check_study"]
