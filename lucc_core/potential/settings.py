"""How the network is trained."""

from dataclasses import dataclass

from ..errors import InputError


@dataclass(frozen=True, kw_only=True)
class Settings:
    """
    Attributes
    ----------
    examples
        The most cells to sample, over all intervals.
    hidden
        The width of each hidden layer.
    steps
        Gradient steps.
    """

    examples: int = 300_000
    hidden: tuple[int, ...] = (48, 24)
    steps: int = 800

    def __post_init__(self) -> None:
        if min(self.examples, self.steps, *self.hidden) < 1:
            raise InputError(f"Every size must be at least 1, unlike in {self}.")
