"""What a `study.toml` may say."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from ..errors import InputError, suggest
from ..scenario import Scenario
from .legend import Role

MAX_DATES = 50

Entry = TypeVar("Entry")
OrPath = Annotated[Entry, BeforeValidator(lambda given: {"path": given} if isinstance(given, str) else given)]
OrName = Annotated[Entry, BeforeValidator(lambda given: {"name": given} if isinstance(given, str) else given)]
ClassKey = int | str


class Section(BaseModel):
    model_config = ConfigDict(arbitrary_types_allowed=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict) and (unknown := [key for key in given if key not in cls.model_fields]):
            raise ValueError(" ".join(f"Unknown key {key!r}. {suggest(key, cls.model_fields)}" for key in unknown))
        return given


class RasterEntry(Section):
    path: Path
    band: int = 1
    nodata: list[float] = []


class DriverEntry(RasterEntry):
    categorical: bool = False
    years: dict[int, OrPath[RasterEntry]] = {}
    futures: dict[str, dict[int, OrPath[RasterEntry]]] = {}
    warming: bool = False

    @model_validator(mode="after")
    def _changes_in_one_way(self) -> Self:
        if self.warming and (self.categorical or self.futures):
            raise ValueError("`warming` is for a temperature that has no `futures`. Remove one of the keys.")
        pathways = Scenario.param.rcp.patterns
        if unknown := [key for key in self.futures if key not in pathways]:
            raise ValueError(f"There is no climate pathway {unknown[0]!r}. {suggest(unknown[0], pathways)}")
        return self


class ZonesEntry(RasterEntry):
    names: Path | None = None


class ClassEntry(Section):
    name: str | None = Field(None, min_length=1)
    role: Role | None = None
    color: str | None = Field(None, pattern="^#[0-9a-fA-F]{6}$")


class RestrictionEntry(Section):
    path: Path | None = None
    band: int = 1
    zones: str | None = None
    values: list[float | str] = Field(min_length=1)
    bars: list[ClassKey] | None = None

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if (self.path is None) == (self.zones is None):
            raise ValueError("Give either `path`, a raster, or `zones`, the name of an entry under [zones].")
        return self


class RulesEntry(Section):
    forbidden: list[tuple[ClassKey, ClassKey]] = []
    costs: Path | None = None


class DemandEntry(Section):
    preset: Literal["zhejiang"] | None = None
    statistics: Path | None = None


class StudyFile(Section):
    name: str | None = None
    credit: str = ""
    synthetic: bool = False
    crs: str | None = None
    nodata: list[float] = []
    landcover: dict[Annotated[int, Field(ge=1, le=9999)], OrPath[RasterEntry]] = Field(
        min_length=2, max_length=MAX_DATES
    )
    classes: dict[int, OrName[ClassEntry]] = {}
    drivers: dict[str, OrPath[DriverEntry]] = {}
    zones: dict[str, OrPath[ZonesEntry]] = {}
    restrictions: dict[str, RestrictionEntry] = {}
    rules: RulesEntry = RulesEntry()
    demand: DemandEntry = DemandEntry()

    @model_validator(mode="after")
    def _layers_have_own_names(self) -> Self:
        names = ["landcover", "cell_area", "year", "code", "y", "x", *self.drivers, *self.zones]
        if taken := [name for position, name in enumerate(names) if name in names[:position]]:
            raise ValueError(f"The layer name {taken[0]!r} is already taken. Rename that driver or those zones.")
        return self


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (UnicodeDecodeError, tomllib.TOMLDecodeError) as error:
        raise InputError(
            f"{path} is not valid TOML: {error}. Save it as UTF-8, quote all text, and write paths with '/'."
        ) from error


def read_study_file(path: Path) -> StudyFile:
    try:
        return StudyFile.model_validate(read_toml(path))
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, problem['loc'])) or 'top level'}: {problem['msg'].removeprefix('Value error, ')}"
            for problem in error.errors()
        ]
        raise InputError("\n  ".join([f"{path} needs correcting:", *problems])) from error
