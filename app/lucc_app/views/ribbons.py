"""A HoloViews element for the ribbons of a Sankey diagram.

`hv.Polygons` handles its shapes one by one, which takes a tenth of a second for 15 classes. This is one table.
"""

from typing import Any, ClassVar

import holoviews as hv
import numpy as np
import param
from holoviews.plotting.bokeh.element import ColorbarPlot
from holoviews.plotting.bokeh.styles import fill_properties, line_properties

_ALONG = np.linspace(0, 1, 24)


def ribbon_edge(leaves: np.ndarray, arrives: np.ndarray, along: np.ndarray) -> np.ndarray:
    """The height of a smooth curve between two heights, at a fraction of the way `along` it."""
    return leaves + (arrives - leaves) * along**2 * (3 - 2 * along)


class Ribbons(hv.Dataset):
    """Bands from x = 0 to x = 1. A row gives the upper edge at both ends, then the thickness."""

    group = param.String(default="Ribbons", constant=True)
    kdims = param.List([hv.Dimension("leaves"), hv.Dimension("arrives")], item_type=hv.Dimension)


class _RibbonsPlot(ColorbarPlot):
    style_opts: ClassVar = [*fill_properties, *line_properties]
    _plot_methods: ClassVar = {"single": "patches"}

    def get_data(self, element: Ribbons, ranges: Any, style: dict) -> tuple[dict, dict, dict]:
        leaves, arrives, thickness = (element.dimension_values(column)[:, None] for column in range(3))
        upper = ribbon_edge(leaves, arrives, _ALONG)
        # Short lists travel as text in one message; arrays would take a websocket frame each.
        ys = np.hstack([upper, upper[:, ::-1] - thickness]).round(4).tolist()
        data = {"xs": [np.r_[_ALONG, _ALONG[::-1]].round(4).tolist()] * len(ys), "ys": ys}
        self._get_hover_data(data, element)
        return data, {"xs": "xs", "ys": "ys"}, style


hv.Store.register({Ribbons: _RibbonsPlot}, "bokeh")
