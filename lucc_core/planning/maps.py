"""Results for each cell of a study, with its CRS."""

from collections.abc import Callable

import numpy as np
import xarray as xr

from ..study.lazy import lazy_variable
from ..study.legend import OUTSIDE
from ..study.study import Study


def lazy_map(study: Study, name: str, read: Callable[[slice], np.ndarray], **attrs: object) -> xr.DataArray:
    """(y, x) values that `read(rows)` gives when they are asked for; NaN outside the study."""
    values = lazy_variable(
        lambda rows: np.where(study.start_cover[rows] == OUTSIDE, np.float32(np.nan), read(rows)),
        {"y": study.grid.height, "x": study.grid.width},
        np.float32,
        **attrs,
        **({"comment": study.notice} if study.notice else {}),
    )
    return study.grid.georeference(xr.Dataset({name: values}))[name]
