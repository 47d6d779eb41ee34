"""Pinned scenarios, and the view that compares them."""

from .pins import Pins

__all__ = ["Pins"]
