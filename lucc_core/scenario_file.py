"""Scenarios by name or from a TOML file of settings."""

from pathlib import Path

from .errors import InputError, suggest
from .scenario import PRESETS, Scenario
from .study.schema import read_toml


def open_scenario(name_or_file: str | Path) -> Scenario:
    """A named scenario, or the baseline with the settings in a file, such as `gdp = "G3"` and `shift.dem = -1`."""
    if (name := str(name_or_file).casefold()) in PRESETS:
        return Scenario.preset(name)
    path = Path(name_or_file)
    if not path.is_file():
        raise InputError(f"{path} is neither a scenario file nor a named scenario. {suggest(path, PRESETS)}")
    settings, scenario = read_toml(path), Scenario()
    try:
        for key, value in settings.items():
            entries = {f"{key}.{name}": entry for name, entry in value.items()} if isinstance(value, dict) else None
            for name, entry in (entries if entries is not None else {key: value}).items():
                scenario = scenario.with_text(name, str(entry))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return scenario
