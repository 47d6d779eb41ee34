"""The form that adds drawings to the scenario, and the list that removes them."""

from collections.abc import Callable
from pathlib import PurePath
from typing import Any

import panel as pn
import param
import shapely

import lucc_core as lucc
from lucc_core.planning.drawings import MAX_GEOJSON_BYTES
from lucc_core.planning.footprints import to_lonlat

from ..compare.pins import unused_name
from ..session.simulation import Simulation
from ..views.card import STYLESHEET, Text, markup
from ..views.controls import Segments
from ..views.forms import TextUpload, block, button, checks, field, line
from ..views.table import Cell, Table
from .live import Editor
from .sketch import Sketch

_KINDS = {
    "protect": ("Protected area", "Nothing changes in it. The change goes elsewhere."),
    "favour": ("Favoured area", "It draws the growth of a class to itself."),
    "bar": ("Barred area", "No land in it turns into a class. What is there may stay."),
    "road": ("Road", "It draws a class's growth to its sides."),
}
_STRENGTHS = {"Weak": 2.0, "Strong": 4.0, "Very strong": 8.0}


class PlanForm(pn.viewable.Viewer):
    """`on_sketch` is called when the form has changed `sketch`, so that its map can be redrawn."""

    kind: param.Selector = param.Selector(objects=list(_KINDS))
    source: param.Selector = param.Selector(objects=["draw", "zones", "upload"])

    def __init__(self, simulation: Simulation, sketch: Sketch, on_sketch: Callable[[], None]) -> None:
        super().__init__()
        self._simulation, self._sketch, self._on_sketch = simulation, sketch, on_sketch
        study, select = simulation.study, pn.widgets.Select
        self.editor = Editor(simulation)
        self._kinds = Segments(
            {kind.capitalize(): kind for kind in _KINDS},
            lambda kind: self.param.update(kind=kind),
            css_classes=["presets"],
        )
        sources = {"Draw": "draw", **({"Study's zones": "zones"} if study.zones else {}), "Upload": "upload"}
        self._sources = Segments(sources, lambda source: self.param.update(source=source))
        self._meaning, self._hint = Text(css_classes=["caption"]), Text(css_classes=["hint"])
        self._name = field(pn.widgets.TextInput, "Name", max_length=90)
        town = next((land.code for land in study.legend if land.role == "urban"), study.legend.codes[0])
        self._land = field(select, "Class", options={land.name: land.code for land in study.legend}, value=town)
        self._strength = field(select, "Pull", options=_STRENGTHS, value=4.0)
        self._year = field(pn.widgets.IntInput, "Opens in", value=simulation.plan.years[1], start=study.start_year)
        self._reach = field(pn.widgets.FloatInput, "Reach, km", value=2.0, step=0.5)
        self._pull, self._timing = line(self._land, self._strength), line(self._year, self._reach)
        self._zones = field(select, "Zone map", options=list(study.zones))
        self._picked = checks()
        self._undo = button("Undo", lambda: self._keep(-1))
        self._clear = button("Clear", lambda: self._keep(0))
        self._add = button("Add to plan", self._add_shape, primary=True)
        upload = TextUpload(self._add_file, most_bytes=MAX_GEOJSON_BYTES, accept=".geojson,.json")
        self._parts = {"zones": block(self._zones, self._picked), "upload": block(upload)}
        self._buttons, self._list = line(self._add, self._undo, self._clear), Table(self._remove, style="plain")
        self._empty = Text("Nothing yet.", css_classes=["caption"])
        self._zones.param.watch(self._offer_zones, "value")
        sketch.param.watch(self._count_corners, "corners")
        simulation.scenario.param.watch(self._list_drawings, "drawings")
        for refresh in (self._offer_zones, self._arrange, self._list_drawings):
            refresh()

    def __panel__(self) -> pn.Column:
        return pn.Column(
            block(Text("<h2>1. What</h2>"), self._kinds, self._meaning, self._name, self._pull, self._timing),
            block(Text("<h2>2. Where</h2>"), self._sources, self._hint, *self._parts.values(), self._buttons),
            block(Text("<h2>In this plan</h2>"), self._empty, self._list),
            width=280,
            sizing_mode="stretch_height",
            css_classes=["card", "levers", "form"],
            stylesheets=[STYLESHEET],
        )

    @param.depends("kind", "source", watch=True)
    def _arrange(self) -> None:
        kind, source = self.kind, self.source
        with pn.io.hold():
            self._kinds.value, self._sources.value = kind, source
            self._name.placeholder, self._meaning.object = _KINDS[kind]
            self._pull.visible, self._reach.visible = kind != "protect", kind == "road"
            self._strength.visible = self._timing.visible = kind in ("favour", "road")
            self._buttons.visible = source != "upload"
            self._undo.visible = self._clear.visible = source == "draw"
            for name, part in self._parts.items():
                part.visible = name == source
            self._sketch.shape = None if source != "draw" else "line" if kind == "road" else "area"
            self._count_corners()
        self._on_sketch()

    def _count_corners(self, *_events: object) -> None:
        count, road = len(self._sketch.corners), self.kind == "road"
        missing = (2 if road else 3) - count
        if self.source == "upload":
            hint = f"A GeoJSON file of {'lines' if road else 'areas'} in longitude and latitude, up to 2 MB."
        elif self.source == "zones":
            hint = "A road is a line. Draw it or upload it." if road else "Tick the zones, then add them."
        elif not count:
            hint = f"Click or tap the map {'along the road' if road else 'at each corner of the area'}."
        else:
            hint = (
                f"{count} of at least {count + missing} points."
                if missing > 0
                else f"{count} points. Go on, or add it."
            )
        self._hint.object = markup("<p>{}</p>", hint)
        self._undo.disabled = self._clear.disabled = not count
        self._add.disabled = missing > 0 if self.source == "draw" else road

    def _offer_zones(self, *_events: object) -> None:
        if self._zones.value is not None:
            names = self._simulation.study.zones[self._zones.value].names
            alike = len(set(names.values())) < len(names)
            options = {f"{name} ({code})" if alike else name: code for code, name in names.items()}
            self._picked.param.update(options=options, value=[])

    def _keep(self, count: int) -> None:
        self._sketch.keep(count)
        self._on_sketch()

    def _settings(self) -> dict[str, Any]:
        settings = {"kind": self.kind}
        if self.kind != "protect":
            settings["classes"] = [self._land.value]
        if self.kind in ("favour", "road"):
            settings |= {"year": self._year.value, "strength": self._strength.value}
        return settings | ({"reach_km": self._reach.value} if self.kind == "road" else {})

    def _submit(self, default_name: str, make: Callable[..., tuple[lucc.Drawing, ...]]) -> None:
        name, settings, drawn = self._name.value.strip() or default_name[:90], self._settings(), self.source == "draw"

        def change(scenario: lucc.Scenario) -> dict[str, Any]:
            drawings = {drawing.name: drawing for drawing in scenario.drawings}
            for new in make(name=name, **settings):
                own = unused_name(new.name, drawings)
                drawings[own] = lucc.Drawing(**new.settings | {"name": own})
            return {"drawings": list(drawings.values())}

        def clear() -> None:
            self._name.value, self._picked.value = "", []
            if drawn:
                self._keep(0)

        self.editor.submit(change, then=clear)

    def _add_shape(self) -> None:
        study, corners, zones, picked = (
            self._simulation.study,
            self._sketch.corners,
            self._zones.value,
            self._picked.value,
        )
        if self.source == "draw":
            shape = shapely.LineString(corners) if self.kind == "road" else shapely.Polygon(corners)
            self._submit(_KINDS[self.kind][0], lambda **own: (lucc.Drawing(geometry=to_lonlat(study, shape), **own),))
        elif picked:
            name = study.zones[zones].names[picked[0]] if len(picked) == 1 else zones.capitalize()
            self._submit(name, lambda **own: (lucc.Drawing(zones=zones, values=picked, **own),))
        else:
            self.editor.message.refuse("Nothing was added.", "Tick at least one zone.")

    def _add_file(self, name: str, text: str | None) -> None:
        if text is None:
            self.editor.message.refuse(
                "Nothing was added.", f"{name} is larger than 2 MB, the limit. Simplify its shapes."
            )
        else:
            self._submit(PurePath(name).stem, lambda **own: lucc.read_geojson(text, **own))

    def _list_drawings(self, *_events: object) -> None:
        rows = [
            [Cell("text", f"{one.name}\n{self._in_words(one)}"), Cell("button", "Remove", f"Remove {one.name}")]
            for one in self._simulation.scenario.drawings
        ]
        self._list.fill(["Drawing", ""], rows)
        self._list.visible, self._empty.visible = bool(rows), not rows

    def _in_words(self, drawing: lucc.Drawing) -> str:
        names = {land.code: land.name for land in self._simulation.study.legend}
        classes = ", ".join(str(names.get(land, land)) for land in drawing.classes)  # type: ignore[arg-type]
        doing = {"protect": "Protected", "favour": f"Favours {classes}", "bar": f"Bars {classes}", "road": "Road"}
        return doing[drawing.kind] + (f", from {drawing.year}" if drawing.year else "")

    def _remove(self, _row: int, _column: int, text: str) -> None:
        self.editor.submit(lambda now: {"drawings": now.without_drawing(text.removeprefix("Remove ")).drawings})
