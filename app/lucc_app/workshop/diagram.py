"""The system-dynamics model as a diagram, with a scenario's own figures in it."""

import pandas as pd

from ..views.card import markup
from ..views.plotting import format_number

_BOX = (
    '<g class="{}" transform="translate({} {})"><rect width="150" height="44" rx="6"/>'
    '<text x="75" y="19" class="name">{}</text><text x="75" y="35">{}</text></g>'
)
_ARROW = '<path d="M{} {} C{} {} {} {} {} {}" marker-end="url(#tip)"/><text class="sign" x="{}" y="{}">{}</text>'
_TIP = (
    '<marker id="tip" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="auto">'
    '<polygon points="0 0 8 4 0 8"/></marker>'
)
_COLUMNS, _ROW = (2, 215, 428), 52
_LINKS = (
    ("gdp", "development", "+"),
    ("population", "urban", "+"),
    ("population", "food", "+"),
    ("grain_yield", "food", "−"),
    ("warming", "food", "+"),
    ("development", "urban", "+"),
    ("food", "cropland", "+"),
    ("target", "forest", "+"),
)


def diagram_markup(curves: pd.DataFrame, change_km2: dict[str, float], target: float | None) -> str:
    """The main links, with `SystemDynamics.curves`, each role's change and the share of forest aimed at."""
    last = curves.iloc[-1]

    def change(role: str) -> str:
        return f"{format_number(change_km2[role], signed=True)} km²" if role in change_km2 else "no such class"

    nodes = {
        "gdp": ("stock", 0, 0, "GDP", f"× {format_number(last.gdp)}"),
        "population": ("stock", 0, 1, "Population", f"× {format_number(last.population)}"),
        "grain_yield": ("stock", 0, 2, "Grain yield", f"× {format_number(last.grain_yield)}"),
        "warming": ("stock", 0, 3, "Warming", f"{last.warming:+.1f} °C"),
        "target": ("stock", 0, 4, "Forest target", "no such class" if target is None else f"{target:.1%} of the area"),
        "development": ("pressure", 1, 0, "Development", "levels off in time"),
        "food": ("pressure", 1, 2.3, "Farmland need", "people ÷ harvest"),
        "urban": ("land", 2, 0.9, "Urban land", change("urban")),
        "cropland": ("land", 2, 2.3, "Cropland", change("cropland")),
        "forest": ("land", 2, 4, "Forest", change("forest")),
    }
    places = {key: (_COLUMNS[column], 2 + _ROW * row) for key, (_, column, row, *_) in nodes.items()}
    parts = [markup(_BOX, kind, *places[key], name, figure) for key, (kind, _, _, name, figure) in nodes.items()]
    for source, goal, sign in _LINKS:
        arriving = [link[0] for link in sorted(_LINKS, key=lambda link: places[link[0]][1]) if link[1] == goal]
        x0, y0 = places[source][0] + 150, places[source][1] + 22
        x1, y1 = places[goal][0], places[goal][1] + 44 * (arriving.index(source) + 0.5) / len(arriving)
        parts.append(markup(_ARROW, x0, y0, x0 + 35, y0, x1 - 35, y1, x1, y1, x1 + 8, y1 + 4, sign))
    words = "; ".join(
        f"{nodes[source][3]} {'raises' if sign == '+' else 'lowers'} {nodes[goal][3]}" for source, goal, sign in _LINKS
    )
    return markup('<svg viewBox="0 0 580 256" role="img" aria-label="{}">', words) + f"{_TIP}{''.join(parts)}</svg>"
