"""The scores of large studies, kept in the cache so that a later start need not work them out again."""

import shutil
from contextlib import suppress
from pathlib import Path

from ..cache import MOST_BYTES, Arrays, cache_folder, cached_arrays, code_digest, digest
from ..study.study import Study
from .momentum import Momentum
from .scores import Scorer
from .surface import Strip, lay_strips
from .weights import Weights

# Smaller maps are scored in a second or two.
FEWEST_CELLS = 1 << 24
_KIND = "scores"


def scores_key(study: Study, weights: Weights) -> str:
    """The hash of all that the scores depend on, this package's code included."""
    return digest(
        {year: layer.digest for year, layer in study.landcover.items()},
        [driver.digest for driver in study.drivers.values()],
        study.legend.codes,
        weights.to_arrays(),
        code_digest(Path(__file__).parent),
    )


def score_study(study: Study, weights: Weights) -> tuple[Scorer, list[Strip]]:
    def score() -> tuple[Scorer, list[Strip]]:
        scorer = Scorer.read(study, weights)
        return scorer, scorer.score_strips()

    def as_arrays() -> Arrays:
        scorer, strips = score()
        own = {name: getattr(scorer, name) for name in ("surroundings", "drivers", "first_of_row")}
        return own | vars(scorer.momentum) | {f"rows{strip.rows.start}": strip.static for strip in strips}

    cells, classes = study.grid.height * study.grid.width, len(study.legend)
    if cells < FEWEST_CELLS:
        return score()
    size = int(study.history.start.cells.sum()) * (classes + len(study.drivers) + 1) + cells * classes // 4
    if not _has_room(key := scores_key(study, weights), size):
        return score()
    kept = cached_arrays(_KIND, key, as_arrays)
    momentum = Momentum(kept["nearby"], kept["former"], kept["returns"])
    scorer = Scorer(weights, study.start_cover, kept["surroundings"], momentum, kept["drivers"], kept["first_of_row"])
    return scorer, lay_strips(study.grid.shape, lambda rows: kept[f"rows{rows.start}"])


def _has_room(key: str, size: int) -> bool:
    """Whether the entry is there or fits."""
    folder = cache_folder() / _KIND
    with suppress(OSError):  # without the cache the scores merely take longer
        folder.mkdir(parents=True, exist_ok=True)
        return (folder / f"{key}.npz").exists() or size <= min(MOST_BYTES, shutil.disk_usage(folder).free // 2)
    return False
