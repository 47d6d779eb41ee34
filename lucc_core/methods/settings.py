"""The settings of the published methods."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, PositiveInt, ValidationError

from ..errors import InputError, suggest

Share = Annotated[float, Field(gt=0, le=1)]


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True)

    def __init__(self, **settings: Any) -> None:
        known = type(self).model_fields
        for key in sorted(settings.keys() - known.keys()):
            raise InputError(f"This method has no setting {key!r}. {suggest(key, known)}")
        try:
            super().__init__(**settings)
        except ValidationError as error:
            problem = error.errors()[0]
            key = str(problem["loc"][0])
            remedy = known[key].description or f"{problem['msg']}."
            raise InputError(f"{key} cannot be {problem['input']!r}. {remedy}") from error


class BcsSettings(_Settings):
    """The paper's are ``BcsSettings(samples=6_000_000, epochs=200, stop_early=False)``.

    Attributes
    ----------
    samples
        About how many cells to draw, for training and testing together.
    epochs
        The most passes over the training cells.
    stop_early
        Whether to stop once the training error has levelled off.
    iterations
        The most rounds of the roulette in a step.
    """

    samples: PositiveInt = 100_000
    epochs: PositiveInt = 200
    stop_early: bool = True
    iterations: PositiveInt = 60


class AnnCaSettings(_Settings):
    """The defaults are the paper's.

    Attributes
    ----------
    sample_share
        The share of the cells to draw, for training, validation and testing together.
    epochs
        The most passes over the training cells.
    """

    sample_share: Share = 0.1
    epochs: PositiveInt = 1000


class LcmSettings(_Settings):
    """
    Attributes
    ----------
    change_share
        The largest transitions are modelled, until they hold this share of the change.
    transitions
        Pairs of classes, by code or name, to model instead.
    samples
        About how many cells to draw for each transition, and for the persistence of each class that loses land.
    """

    change_share: Share = 0.95
    transitions: tuple[tuple[int | str, int | str], ...] = Field(
        default=(),
        description='Give pairs of classes: Forest:Cropland in a command, [("Forest", "Cropland")] in Python.',
    )
    samples: PositiveInt = 10_000
