"""What people plan on the map: protected areas, areas that favour or bar a class, and roads."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self

import shapely
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ..errors import InputError, suggest
from .geometry import as_geojson, check_vertices, checked_geometry

MAX_DRAWINGS = 50
MAX_GEOJSON_BYTES = 2_000_000

Kind = Literal["protect", "bar", "favour", "road"]
_Keys = Annotated[
    tuple[int | Annotated[str, Field(max_length=200)], ...],
    BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given),
    Field(max_length=255),
]
_OPTIONS: dict[Kind, tuple[str, ...]] = {
    "protect": ("zones", "values"),
    "bar": ("zones", "values", "classes"),
    "favour": ("zones", "values", "classes", "year", "strength"),
    "road": ("classes", "year", "strength", "reach_km"),
}


class Drawing(BaseModel):
    """One named part of a plan.

    Attributes
    ----------
    kind
        In an area that is to "protect", no cell changes. In one that is to "bar", no cell turns into `classes`.
        An area that is to "favour" draws their growth to itself, and a "road" does so along its line.
    geometry
        A GeoJSON or Shapely geometry, in longitude and latitude (WGS 84).
    zones, values
        In place of a geometry: one of the study's zone maps, and its zones by name or code; all by default.
    classes
        By name or code. A road favours the urban classes by default.
    year
        The first year whose map it acts on; from the start by default.
    strength
        What it adds to the log odds of `classes`. At 4, the odds are 55 times as high.
    reach_km
        How far to each side a road acts.

    Examples
    --------
    >>> Drawing(name="Reserves", kind="protect", zones="reserves").settings
    {'name': 'Reserves', 'kind': 'protect', 'zones': 'reserves'}
    """

    model_config = ConfigDict(frozen=True, defer_build=True, str_strip_whitespace=True, allow_inf_nan=False)

    name: str = Field(min_length=1, max_length=100)
    kind: Kind
    geometry: Annotated[Any, BeforeValidator(lambda given: None if given is None else checked_geometry(given))] = Field(
        None, repr=False
    )
    zones: str | None = Field(None, max_length=200)
    values: _Keys = ()
    classes: _Keys = ()
    year: int | None = Field(None, ge=1, le=9999)
    strength: float = Field(4.0, gt=0, le=12)
    reach_km: float = Field(2.0, gt=0, le=50)

    def __init__(self, /, **settings: Any) -> None:
        label, known = f"Drawing {settings.get('name', '')!r:.100}", type(self).model_fields
        for key in sorted(settings.keys() - known.keys()):
            raise InputError(f"{label} has no setting {key!r:.60}. {suggest(key, known)}")
        try:
            super().__init__(**settings)
        except ValidationError as error:
            problem = error.errors()[0]
            if problem["type"] == "value_error":
                raise InputError(f"{label}: {problem['ctx']['error']}") from error
            fault = "is missing" if problem["type"] == "missing" else f"cannot be {problem['input']!r:.60}"
            raise InputError(f"{label}: {problem['loc'][0]} {fault}. {problem['msg']}.") from error

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        for key, field in type(self).model_fields.items():
            if key not in ("name", "kind", "geometry", *_OPTIONS[self.kind]) and getattr(self, key) != field.default:
                raise ValueError(f"The kind {self.kind!r} takes no `{key}`. Remove it.")
        if (self.geometry is None) == (self.zones is None) or (self.values and self.zones is None):
            raise ValueError("Give either a `geometry`, or the study's `zones` and their `values`.")
        if self.geometry is not None and (shapely.get_dimensions(self.geometry) == 1) != (self.kind == "road"):
            raise ValueError("A road must be a line, and any other kind an area. Change the kind or the shape.")
        if self.kind in ("bar", "favour") and not self.classes:
            raise ValueError(f"Name the `classes` that it is to {self.kind}.")
        return self

    @property
    def settings(self) -> dict[str, Any]:
        """Plain data: `Drawing(**settings)` equals it."""
        plain = self.model_dump(mode="json", include={"name", "kind", *_OPTIONS[self.kind]})
        plain["geometry"] = None if self.geometry is None else as_geojson(self.geometry)
        return {key: value for key, value in plain.items() if value}


def checked_drawings(given: Any) -> tuple[Drawing, ...]:
    """A scenario's drawings, from `Drawing`s or their settings."""
    given = () if given is None else [given] if isinstance(given, Drawing) else given
    if not (isinstance(given, list | tuple) and all(isinstance(one, Drawing | Mapping) for one in given)):
        raise InputError(f"drawings cannot be {given!r:.60}. Give a list of drawings, such as scenario.drawings.")
    _check_count(len(given))
    drawings = tuple(one if isinstance(one, Drawing) else Drawing(**one) for one in given)
    check_vertices(sum(shapely.get_num_coordinates(one.geometry) for one in drawings))
    for name, count in Counter(one.name for one in drawings).items():
        if count > 1:
            raise InputError(f"Two drawings are named {name!r}. Give each its own name.")
    return drawings


def read_geojson(text: str | bytes, *, name: str = "Upload", **settings: Any) -> tuple[Drawing, ...]:
    """The features of a GeoJSON text in WGS 84, as drawings with these `settings`.

    Areas are protected and lines are roads, unless `kind` says otherwise. A feature with a `kind` among its
    properties, as `write_geojson` gives, is a drawing of its own. The other areas make one drawing together, and so
    do the other lines.
    """
    features, drawings, loose = _features(text), [], dict[int, list[shapely.Geometry]]()
    check_vertices(2 * len(features))
    for number, feature in enumerate(features, start=1):
        own = feature.get("properties")
        try:
            geometry = checked_geometry(feature.get("geometry"))
        except InputError as error:
            raise InputError(f"Feature {number} of the GeoJSON: {error}") from error
        if isinstance(own, dict) and str(own.get("kind")) in _OPTIONS:
            own = {key: own[key] for key in Drawing.model_fields if own.get(key) is not None}
            drawings.append(Drawing(**{"name": f"{name} {number}", **own, "geometry": geometry}))
        else:
            loose.setdefault(int(shapely.get_dimensions(geometry)), []).extend(shapely.get_parts(geometry))
    for dimensions, parts in loose.items():
        kind, join = ("road", shapely.MultiLineString) if dimensions == 1 else ("protect", shapely.MultiPolygon)
        label = f"{name} (roads)" if len(loose) > 1 and dimensions == 1 else name
        drawings.append(Drawing(**{"name": label, "kind": kind, **settings, "geometry": join(parts)}))
    return checked_drawings(drawings)


def write_geojson(drawings: Sequence[Drawing]) -> str:
    """Those of `drawings` that have a geometry, for a GIS or for `read_geojson`."""
    drawn = [one.settings for one in checked_drawings(drawings) if one.geometry is not None]
    features = [{"type": "Feature", "geometry": one.pop("geometry"), "properties": one} for one in drawn]
    return json.dumps({"type": "FeatureCollection", "features": features}, ensure_ascii=False)


def _check_count(count: int) -> None:
    if count > MAX_DRAWINGS:
        raise InputError(f"There are {count} drawings, and the limit is {MAX_DRAWINGS}. Merge or remove some.")


def _features(text: str | bytes) -> list[dict[str, Any]]:
    if not isinstance(text, str | bytes):
        raise InputError(f"{text!r:.60} is no GeoJSON text. Give path.read_bytes() of a file, or json.dumps(...).")
    if len(text) > MAX_GEOJSON_BYTES:
        raise InputError(f"The GeoJSON is larger than {MAX_GEOJSON_BYTES // 10**6} MB, the limit. Simplify its shapes.")
    try:
        document = json.loads(text.encode() if isinstance(text, str) else text)
    except (ValueError, RecursionError) as error:
        is_name = isinstance(text, str) and text.lower().endswith("json")
        remedy = "Give the file's content, not its name." if is_name else "Export the layer as GeoJSON again."
        raise InputError(f"This is no GeoJSON: it is not valid JSON. {remedy}") from error
    kind = document.get("type") if isinstance(document, dict) else None
    features = [document] if kind == "Feature" else [{"geometry": document}]
    features = document.get("features") if kind == "FeatureCollection" else features
    if not (kind and isinstance(features, list) and features and all(isinstance(one, dict) for one in features)):
        raise InputError("The GeoJSON has no features. Give a file with polygons or lines.")
    return features
