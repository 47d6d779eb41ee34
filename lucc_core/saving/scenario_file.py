"""A scenario and how it was run, as a TOML file or as a short text for a URL. Both hold data only."""

import base64
import hashlib
import json
import zlib
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any, get_args

import tomli_w

from ..errors import InputError, as_path, require, suggest
from ..scenario import PRESETS, Scenario
from ..simulation.model import Model, checked_seed
from ..simulation.plan import DEFAULT_STEP_YEARS
from ..simulation.run import Run
from ..study.schema import MAX_FILE_BYTES, parse_toml, read_toml
from .files import check_free, check_version, write_whole
from .model_file import SUFFIX, save_model

FORMAT_VERSION = 1
MAX_TEXT_LENGTH = 500_000


@dataclass(frozen=True, kw_only=True)
class RunSettings:
    """The `[run]` table of a scenario file.

    Attributes
    ----------
    study, demand
        Their names, for people.
    model, result
        The hashes of the fitted model, and of the last map.
    """

    seed: int = 0
    step: int = DEFAULT_STEP_YEARS
    to: int | None = None
    study: str | None = None
    demand: str | None = None
    method: str = "default"
    by: str | None = None
    model: str | None = None
    result: str | None = None

    def __post_init__(self) -> None:
        for field in fields(self):
            kinds = get_args(field.type) or (field.type,)
            if type(value := getattr(self, field.name)) not in kinds:
                wanted = "a whole number" if int in kinds else "text in quotes"
                raise InputError(f"run.{field.name} cannot be {value!r:.60}. Use {wanted}.")
        checked_seed(self.seed)


@dataclass(frozen=True)
class SavedScenario:
    """A scenario, and all else that it takes to give the same map again with the same model."""

    scenario: Scenario
    run: RunSettings = RunSettings()

    def __post_init__(self) -> None:
        require(self.scenario, Scenario, 'Give one such as Scenario(gdp="G3") or Scenario.preset("fast").')

    @classmethod
    def of(cls, run: Run) -> "SavedScenario":
        """That of a run, finished or not."""
        require(run, Run, "For a scenario alone, use SavedScenario(scenario).")
        years, model = run.plan.years, run.model
        names = {"study": run.study.name, "demand": run.plan.demand.name, "method": model.method, "by": model.by}
        hashes = {"model": model.digest, "result": _result(run) if run.finished else None}
        settings: dict[str, Any] = {"seed": run.seed, "step": years[1] - years[0], "to": years[-1], **names, **hashes}
        return cls(run.plan.scenario.changed(), RunSettings(**settings))

    def start(self, model: Model) -> Run:
        """Its run with `model`, before the first step. `differences` says whether that is the same model."""
        require(model, Model, "Give what fit or open_model returns.")
        return model.start(model.plan(self.scenario, to=self.run.to, step=self.run.step), seed=self.run.seed)

    def differences(self, run: Run) -> list[str]:
        """A sentence for each reason why `run`, made from this scenario, is not the run that was saved."""
        saved, now, found = self.run, SavedScenario.of(run), []
        if saved.model and saved.model != now.run.model:
            found.append(
                f"The scenario was saved with another model ({saved.model:.12}, not {now.run.model:.12}), so its maps "
                "can differ. To repeat them, give that model's file (--model)."
            )
        if saved.demand and saved.demand != now.run.demand:
            found.append(f"The scenario's totals came from {saved.demand:.80}, and now come from {now.run.demand}.")
        same_request = (saved.seed, saved.step, saved.to) == (now.run.seed, now.run.step, now.run.to)
        same_request &= self.scenario.digest == now.scenario.digest
        if same_request and not found and saved.result and now.run.result not in (None, saved.result):
            found.append(
                "The last map differs from the one that the scenario gave when it was saved. Since then its file, "
                "the study's rules or tables, the demand's file or the release of LUCC Studio has changed."
            )
        return found

    def to_toml(self) -> str:
        """The content of a scenario file."""
        document = self._document()
        for drawing in document.get("drawings", ()):
            if "geometry" in drawing:  # as a TOML array it would take four lines a point
                drawing["geometry"] = json.dumps(drawing["geometry"], separators=(",", ":"))
        if len((text := tomli_w.dumps(document)).encode()) > MAX_FILE_BYTES:
            raise InputError(
                f"The scenario takes more than {MAX_FILE_BYTES // 10**6} MB, the limit. Shorten its tables."
            )
        return text

    @classmethod
    def from_toml(cls, content: str | bytes) -> "SavedScenario":
        """From the content of a scenario file, such as an upload."""
        document = parse_toml(content.encode() if isinstance(content, str) else content, "The scenario file")
        if not document:
            raise InputError("The scenario file is empty. Save it again.")
        return cls._from_document(document, "The scenario file")

    def to_text(self) -> str:
        """Letters, digits, `-` and `_` only, for a URL. It leaves out what is at its default."""
        document, usual = self._document(), SavedScenario(Scenario())._document()
        document["run"] = {key: value for key, value in document["run"].items() if value != usual["run"].get(key)}
        short = {key: value for key, value in document.items() if key == "format" or value not in ({}, usual.get(key))}
        packed = zlib.compress(json.dumps(short, separators=(",", ":")).encode(), 9)
        return base64.urlsafe_b64encode(packed).decode().rstrip("=")

    @classmethod
    def from_text(cls, text: str) -> "SavedScenario":
        unpacking, too_large = zlib.decompressobj(), InputError("The link is too large for a scenario. Use its file.")
        if len(text) > MAX_TEXT_LENGTH:
            raise too_large
        try:
            content = unpacking.decompress(base64.urlsafe_b64decode(text + "=="), MAX_FILE_BYTES)
            document = json.loads(content) if unpacking.eof else None
        except (ValueError, zlib.error, RecursionError):
            content, document = b"", None
        if len(content) == MAX_FILE_BYTES:
            raise too_large
        if not isinstance(document, dict):
            raise InputError("The link's scenario is damaged or cut short. Copy the whole link again.")
        return cls._from_document(document, "The link")

    def _document(self) -> dict[str, Any]:
        settings, run = (
            {key: value for key, value in given.items() if value is not None}
            for given in (self.scenario.settings, asdict(self.run))
        )
        return {"format": FORMAT_VERSION, **settings, "run": run}

    @classmethod
    def _from_document(cls, document: dict[str, Any], source: object) -> "SavedScenario":
        check_version(document.pop("format", 1), FORMAT_VERSION, source)
        run, scenario, known = document.pop("run", {}), Scenario(), asdict(RunSettings())
        try:
            if not isinstance(run, dict):
                raise InputError(f"run cannot be {run!r:.60}. Make it a table, [run], with seed, step and to.")
            for key in sorted(run.keys() - known.keys()):
                hint = "It belongs above [run]." if key in scenario.settings else suggest(key, known)
                raise InputError(f"[run] has no setting {key!r:.60}. {hint}")
            for key, value in document.items():
                if key in known:
                    raise InputError(f"`{key}` belongs in a table [run], at the end of the file. Move it there.")
                scenario = (
                    scenario.with_text(key, value) if isinstance(value, str) else scenario.changed(**{key: value})
                )
            return cls(scenario, RunSettings(**run))
        except InputError as error:
            raise InputError(f"{source}: {error}") from error


def _result(run: Run) -> str:
    return hashlib.sha256(run.cover(run.years[-1]).data).hexdigest()[:16]


def save_scenario(
    source: Run | SavedScenario | Scenario, path: str | Path, *, model: Model | None = None, overwrite: bool = False
) -> Path:
    """Write a scenario file. That of a run also has its seed, step and last year, and names its model.

    A `model` is saved beside it, under the same name with the suffix `.lucc-model`, where `lucc run` finds it.
    """
    saved = SavedScenario.of(source) if isinstance(source, Run) else source
    saved = saved if isinstance(saved, SavedScenario) else SavedScenario(saved)
    if model is not None:
        require(model, Model, "Give the model to save beside the scenario, such as run.model.")
    if model is not None and saved.run.model is None:
        saved = replace(saved, run=replace(saved.run, method=model.method, by=model.by, model=model.digest))
    text = saved.to_toml()
    check_free(path := as_path(path), overwrite=overwrite)
    if model is not None:
        save_model(model, model_beside(path), overwrite=overwrite)
    return write_whole(path, text.encode(), overwrite=overwrite)


def model_beside(scenario_file: str | Path) -> Path:
    return as_path(scenario_file).with_suffix(SUFFIX)


def read_scenario(name_or_file: str | Path) -> SavedScenario:
    """A named scenario, or the baseline with the settings in a file, such as `gdp = "G3"` and `shift.dem = -1`."""
    if (name := str(name_or_file).casefold()) in PRESETS:
        return SavedScenario(Scenario.preset(name))
    path = as_path(name_or_file)
    if not path.is_file():
        raise InputError(f"{path} is neither a scenario file nor a named scenario. {suggest(path, PRESETS)}")
    return SavedScenario._from_document(read_toml(path), path)


def open_scenario(name_or_file: str | Path) -> Scenario:
    """The scenario of `read_scenario`, without how it was run."""
    return read_scenario(name_or_file).scenario
