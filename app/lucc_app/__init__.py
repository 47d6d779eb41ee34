"""The dashboard and the `lucc` command."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .dashboard import Dashboard
    from .trust.validation import Validation
    from .views.assessment import AssessmentView

__all__ = ["AssessmentView", "Dashboard", "Validation"]
_MODULES = {"AssessmentView": ".views.assessment", "Dashboard": ".dashboard", "Validation": ".trust.validation"}


def __getattr__(name: str) -> Any:
    # Panel takes seconds to import, and most commands never need it.
    if name in _MODULES:
        return getattr(import_module(_MODULES[name], __name__), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
