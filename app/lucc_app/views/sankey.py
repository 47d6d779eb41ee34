"""Flows between classes, as a Sankey diagram.

`hv.Sankey` reorders its nodes from one year to the next and fails without flows, so the layout is ours.
"""

from dataclasses import dataclass

import holoviews as hv
import numpy as np
import pandas as pd

from lucc_core import Study
from lucc_core.kernels.counting import Crosstab
from lucc_core.study.legend import Legend

from .plotting import INK, class_labels, darkened, format_km2, frame_options, largest
from .ribbons import Ribbons, ribbon_edge

MARKED_FLOWS = 5
_GAPS_SHARE = 0.22
_NODE_WIDTH, _MARGIN = 0.05, 0.19
_RIBBON_COLUMNS: dict[str, type] = {"leaves": float, "arrives": float, "thickness": float, "opacity": float}
_RIBBON_COLUMNS |= dict.fromkeys(["color", "flow", "area", "shares"], object)


@dataclass(frozen=True)
class SankeyLayout:
    """Heights from 0 to 1, with the first class on top. Matrices have a row for each class left.

    Attributes
    ----------
    thickness
        Of each flow.
    leaves, arrives
        The upper edge of each flow at its two ends.
    """

    thickness: np.ndarray
    leaves: np.ndarray
    arrives: np.ndarray

    @classmethod
    def of(cls, flows: np.ndarray) -> "SankeyLayout":
        thickness = flows * (1 - _GAPS_SHARE) / (flows.sum() or 1)
        return cls(thickness, _upper_edges(thickness), _upper_edges(thickness.T).T)


def _upper_edges(thickness: np.ndarray) -> np.ndarray:
    above = thickness.cumsum().reshape(thickness.shape) - thickness
    present = thickness.any(axis=1)
    gap = _GAPS_SHARE / (present.sum() or 1)
    return 1 - above - gap * (present.cumsum() - 0.5)[:, None]


def ranked_changes(flows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The classes left and entered by each change, largest first. Persistence is not a change."""
    source, target = np.nonzero(flows * ~np.eye(len(flows), dtype=bool))
    order = np.argsort(-flows[source, target], kind="stable")
    return source[order], target[order]


def describe_flows(flows: Crosstab, legend: Legend) -> str:
    """How much changed, and the largest flow, in a line."""
    km2 = flows.km2
    source, target = ranked_changes(km2)
    if not len(source):
        return "No land has changed class."
    changed_km2 = km2[source, target].sum()
    return (
        f"{format_km2(changed_km2)} changed ({changed_km2 / km2.sum():.1%}). "
        f"Largest: {legend[source[0]].name} → {legend[target[0]].name}"
    )


def sankey(flows: Crosstab, study: Study, *, persistence: bool = False, height: int | None = 400) -> hv.Overlay:
    """A Sankey diagram of `flows`, with the five largest changes numbered.

    Parameters
    ----------
    flows
        From `run.crosstab(first, last)`, or `study.history.changes[first, last]`.
    study
        Gives the classes' order, names and colours.
    persistence
        Whether to show the land that kept its class.
    height
        In pixels. With None it fills its container.
    """
    km2 = flows.km2
    layout = SankeyLayout.of(km2 if persistence else km2 * ~np.eye(len(km2), dtype=bool))
    lost, gained = layout.thickness.sum(axis=1), layout.thickness.sum(axis=0)
    left, right = (-_NODE_WIDTH, -_MARGIN), (1 + _NODE_WIDTH, 1 + _MARGIN)
    names = []
    for xs, tops, sizes in ((left, layout.leaves[:, 0], lost), (right, layout.arrives[0], gained)):
        # Upside down, so that classes at one height keep the legend's order.
        named = largest(sizes)[::-1]
        names += class_labels(study, named, (tops - sizes / 2)[named], xs=xs, top=1, dims=["x", "y"], share=0.27)
    limits = {"xlim": (-_MARGIN, 1 + _MARGIN), "ylim": (0, 1)}
    nodes = _nodes(layout, study.legend).opts(**frame_options(study, height=height, xaxis=None, yaxis=None, **limits))
    return hv.Overlay([nodes, _ribbons(km2, layout, study.legend), _ranks(km2, layout), *names])


def _colors(legend: Legend) -> list[str]:
    """The palest colours of a map would vanish as ribbons on white."""
    return [darkened(color, 0.68) for color in legend.colors]


def _ribbons(km2: np.ndarray, layout: SankeyLayout, legend: Legend) -> Ribbons:
    changes = ranked_changes(km2)
    changed_km2, left_km2 = km2[changes].sum(), km2.sum(axis=1)
    kept = np.flatnonzero(layout.thickness.diagonal())
    ribbons, colors = [], _colors(legend)
    for rank, pair in enumerate([*zip(*changes, strict=True), *zip(kept, kept, strict=True)]):
        source, target = (legend[int(index)] for index in pair)
        shares = f"{km2[pair] / left_km2[pair[0]]:.1%} of {source.name}"
        if source == target:
            flow, opacity = f"{source.name}, unchanged", 0.2
        else:
            flow, opacity = f"{source.name} → {target.name}", 0.85 if rank < MARKED_FLOWS else 0.35
            shares = f"{km2[pair] / changed_km2:.1%} of all change, {shares}"
        place = (layout.leaves[pair], layout.arrives[pair], layout.thickness[pair])
        ribbons.append((*place, opacity, colors[pair[0]], flow, format_km2(km2[pair]), shares))
    # The largest change is drawn last, on top. Untyped, an empty column of colours would be given a colour scale.
    table = pd.DataFrame(ribbons[::-1], columns=list(_RIBBON_COLUMNS)).astype(_RIBBON_COLUMNS)
    return Ribbons(table, vdims=list(_RIBBON_COLUMNS)[2:]).opts(
        fill_color="color",
        fill_alpha="opacity",
        line_color=None,
        hover_line_color=INK,
        hover_tooltips=[("Flow", "@flow"), ("Area", "@area"), ("Share", "@shares")],
        default_tools=[],
        apply_ranges=False,
    )


def _nodes(layout: SankeyLayout, legend: Legend) -> hv.Rectangles:
    lefts = np.repeat([-_NODE_WIDTH, 1], len(legend))
    tops = np.concatenate([layout.leaves[:, 0], layout.arrives[0]])
    sizes = np.concatenate([layout.thickness.sum(axis=1), layout.thickness.sum(axis=0)])
    columns = (lefts, tops - sizes, lefts + _NODE_WIDTH, tops, np.array(_colors(legend) * 2))
    return hv.Rectangles(tuple(column[sizes > 0] for column in columns), vdims="color").opts(
        fill_color="color", line_color=None, default_tools=[], apply_ranges=False
    )


def _ranks(km2: np.ndarray, layout: SankeyLayout) -> hv.Labels:
    source, target = (classes[:MARKED_FLOWS] for classes in ranked_changes(km2))
    # Each number has its own place along the ribbons, so none can cover another.
    along = np.array([0.5, 0.32, 0.68, 0.14, 0.86])[: len(source)]
    edges = ribbon_edge(layout.leaves[source, target], layout.arrives[source, target], along)
    middles = edges - layout.thickness[source, target] / 2
    numbers = np.arange(1, len(source) + 1).astype(str)
    return hv.Labels((along, middles.clip(0.04, 0.96), numbers), vdims="rank").opts(
        text_font_size="12px",
        text_font_style="bold",
        text_color="white",
        background_fill_color=INK,
        backend_opts={"glyph.padding": (5, 2), "glyph.border_radius": 8},
        default_tools=[],
        apply_ranges=False,
    )
