"""What a `study.toml` may say."""

import io
import re
import tomllib
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator
from pydantic_core import PydanticCustomError

from ..errors import InputError, suggest
from ..scenario import Scenario
from .findings import Findings
from .legend import Role, hex_color

MAX_DATES = 100
MAX_FILE_BYTES = 2_000_000


def _source(given: Any) -> Any:
    if isinstance(given, str | PathLike):
        # A study written on Windows opens anywhere.
        path = Path(given.strip().replace("\\", "/") if isinstance(given, str) else given)
        return path.expanduser() if path.parts[:1] == ("~",) else path
    if not hasattr(given, "shape"):
        raise ValueError(f"Give the path of a file, in quotes, or in Python an array, not {given!r:.40}.")
    return given


def _or_key(key: str) -> BeforeValidator:
    """An entry with only `key` may be written as its value."""
    return BeforeValidator(lambda given: given if isinstance(given, dict) else {key: given})


Entry = TypeVar("Entry")
OrPath = Annotated[Entry, _or_key("path")]
OrName = Annotated[Entry, _or_key("name")]
OneOrMore = Annotated[list[Entry], BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given])]
Source = Annotated[Any, BeforeValidator(_source)]
"""A path; or, from Python, an array, a DataArray, a DataFrame or a GeoDataFrame."""
Recoding = Annotated[Any, BeforeValidator(lambda given: given if isinstance(given, dict) else _source(given))]
Year = Annotated[int, Field(ge=1, le=9999)]
ClassKey = int | str


class Section(BaseModel):
    model_config = ConfigDict(defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and (unknown := [key for key in given if key not in cls.model_fields]):
            text = " ".join(f"Unknown key {key!r}. {cls.hint(key)}" for key in unknown)
            raise PydanticCustomError("unknown_keys", "{text}", {"text": text, "unknown": unknown})
        return given

    @classmethod
    def hint(cls, key: str) -> str:
        if key in StudyFile.model_fields:
            return "It belongs at the top of the file, above the first [section]."
        return suggest(key, cls.model_fields)


class LayerEntry(Section):
    path: Source
    band: int = 1
    variable: str | None = None
    nodata: OneOrMore[float] = []
    reclassify: Recoding = None
    layer: str | None = None
    where: str | None = None


class DriverEntry(LayerEntry):
    categorical: bool = False
    circular: bool = False
    distance: bool = False
    derive: Literal["slope", "aspect"] | None = None
    field: str | None = None
    fill: float | None = None
    years: dict[Year, OrPath[LayerEntry]] = {}
    futures: dict[str, dict[Year, OrPath[LayerEntry]]] = {}
    warming: bool = False

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if len(kinds := [key for key in ("categorical", "circular", "distance", "derive") if getattr(self, key)]) > 1:
            raise ValueError(f"`{kinds[0]}` and `{kinds[1]}` exclude each other. Remove one of the keys.")
        if self.warming and (self.categorical or self.futures):
            raise ValueError("`warming` is for a temperature that has no `futures`. Remove one of the keys.")
        pathways = Scenario.param.rcp.patterns
        if unknown := [key for key in self.futures if key not in pathways]:
            raise ValueError(f"There is no climate pathway {unknown[0]!r}. {suggest(unknown[0], pathways)}")
        return self


class ZonesEntry(LayerEntry):
    field: str | None = None
    names: Source = None


class AreaEntry(LayerEntry):
    field: str | None = None
    values: OneOrMore[float | str] = []


class RestrictionEntry(AreaEntry):
    path: Source = None
    zones: str | None = None
    bars: OneOrMore[ClassKey] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.zones is None):
            raise ValueError("Give either `path`, a map, or `zones`, the name of an entry under [zones].")
        return self


class ClassEntry(Section):
    name: str | None = Field(None, min_length=1)
    role: Annotated[Role, BeforeValidator(lambda role: str(role).strip().casefold())] | None = None
    color: Annotated[str, BeforeValidator(hex_color)] | None = None


class RulesEntry(Section):
    forbidden: list[tuple[ClassKey, ClassKey]] = []
    costs: Source = None


class DemandEntry(Section):
    preset: Literal["zhejiang"] | None = None
    statistics: Source = None


class StudyFile(Section):
    name: str | None = None
    credit: str = ""
    synthetic: bool = False
    crs: Any = None
    cell_size: Annotated[float, Field(gt=0, allow_inf_nan=False)] | None = None
    nodata: OneOrMore[float] = []
    reclassify: Recoding = None
    legend: Source = None
    carbon: Source = None
    boundary: OrPath[AreaEntry] | None = None
    landcover: dict[Year, OrPath[LayerEntry]] = {}
    classes: dict[int, OrName[ClassEntry]] = {}
    drivers: dict[str, OrPath[DriverEntry]] = {}
    zones: dict[str, OrPath[ZonesEntry]] = {}
    restrictions: dict[str, OrPath[RestrictionEntry]] = {}
    rules: RulesEntry = Field(default_factory=RulesEntry)
    demand: DemandEntry = Field(default_factory=DemandEntry)


def read_toml(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            return parse_toml(file.read(MAX_FILE_BYTES + 1), path)
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check the path.") from error


def parse_toml(content: bytes, source: object) -> dict[str, Any]:
    if len(content) > MAX_FILE_BYTES:
        raise InputError(f"{source} is larger than {MAX_FILE_BYTES // 10**6} MB, so it is no TOML file of settings.")
    try:
        # As a text file, so that every kind of line ending is one.
        if not (text := io.TextIOWrapper(io.BytesIO(content), "utf-8-sig").read()).strip():
            raise InputError(f"{source} is empty. Save it again with its settings.")
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise InputError(f"{source} is not valid TOML, which must be UTF-8. Save it as UTF-8.") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        # The line is shown with its escapes, since the culprit may be invisible.
        lines, number = text.split("\n"), re.search(r"at line (\d+)", str(error))
        line = f" in {lines[int(number[1]) - 1]!r:.200}" if number else ""
        raise InputError(
            f"{source} is not valid TOML: {error}{line}. "
            "Use plain spaces, put all text in straight quotes, and write paths with '/'."
        ) from error


def understand(settings: Mapping[str, Any], source: str, findings: Findings) -> StudyFile:
    """The sound part of `settings`. Each mistake is recorded and left out, so that the rest can still be checked."""
    settings = _copied(settings)
    while True:
        try:
            return StudyFile.model_validate(settings)
        except ValidationError as error:
            # One at a time, since leaving out one mistake moves the others.
            problem = error.errors()[0]
            holder, keys = _follow(settings, problem["loc"])
            message = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "missing":
                message = f"`{problem['loc'][-1]}` is missing. Add it."
            elif len(keys) == 2 and keys[1] in StudyFile.model_fields and keys[0] in ("landcover", "classes"):
                message = f"Unknown key {keys[1]!r}. {Section.hint(keys[1])}"
            elif problem["type"] not in ("value_error", "unknown_keys"):
                message = f"{message}, not {problem['input']!r:.60}. Correct it."
            if not any(
                problem["type"] == "missing" and f"{known.key}.".startswith(f"{'.'.join(keys)}.") for known in findings
            ):
                findings.add("error", ".".join(keys), f"{message} (in {source})")
            if problem["type"] == "unknown_keys":
                section = holder[keys[-1]] if keys else settings
                for key in problem["ctx"]["unknown"]:
                    del section[key]
            else:
                del holder[keys[-1]]


def _copied(settings: Any) -> Any:
    """Nested mappings as new dictionaries with text for keys, as TOML has them."""
    if isinstance(settings, Mapping) and not hasattr(settings, "data_vars"):
        return {str(key): _copied(value) for key, value in settings.items() if value is not None}
    return settings


def _follow(settings: dict[str, Any], location: Sequence[str | int]) -> tuple[dict[str, Any], list[str]]:
    """The keys of `location` that exist, and the dictionary that holds the last."""
    holder, value, keys = settings, settings, []
    for key in map(str, location):
        if not isinstance(value, dict) or key not in value:
            break
        holder, value = value, value[key]
        keys.append(key)
    return holder, keys
