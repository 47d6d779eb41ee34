"""The dashboard and the `lucc` command."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .dashboard import Dashboard

__all__ = ["Dashboard"]


def __getattr__(name: str) -> Any:
    # Panel takes seconds to import, and most commands never need it.
    if name == "Dashboard":
        from .dashboard import Dashboard

        return Dashboard
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
