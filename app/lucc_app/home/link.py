"""A scenario in a page's address."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, urlencode

import param
from panel.io.location import Location

from lucc_core import InputError, RunSettings, SavedScenario, Scenario
from lucc_core.errors import suggest
from lucc_core.methods.fitting import method_named
from lucc_core.scenario import LEVERS

from ..views.forms import Message
from .restoring import restore

if TYPE_CHECKING:
    from ..dashboard import Dashboard

MAX_QUERY_LENGTH = 4000
"""Proxies take 8 kB in a header, and Bokeh repeats the query in one."""
_PLAIN, _TIMING = (*LEVERS, "dispersal", "horizon"), ("seed", "step", "to")
_KEYS = (*_PLAIN, *_TIMING, "method", "more")
_TOO_LARGE = "too-large"


def to_query(saved: SavedScenario) -> str:
    """What differs from the baseline: levers by name, and drawings and edited assumptions packed under `more`.

    >>> to_query(SavedScenario(Scenario(gdp=4.5, rcp="rcp85"), RunSettings(seed=7)))
    '?rcp=rcp85&gdp=4.5&seed=7'
    """
    scenario, usual = saved.scenario, Scenario()
    values = {key: getattr(scenario, key) for key in _PLAIN if getattr(scenario, key) != getattr(usual, key)}
    values |= {key: getattr(saved.run, key) for key in (*_TIMING, "method")}
    values = {key: value for key, value in values.items() if value != getattr(RunSettings(), key, None)}
    rest = scenario.changed(**{key: getattr(usual, key) for key in _PLAIN})
    if rest.digest != usual.digest:
        text = SavedScenario(rest).to_text()
        values["more"] = text if len(text) <= MAX_QUERY_LENGTH else _TOO_LARGE
    plain = {key: str(value).removesuffix(".0") for key, value in values.items()}
    return f"?{urlencode(plain)}" if plain else ""


def is_whole(query: str) -> bool:
    return f"more={_TOO_LARGE}" not in query


def from_query(query: str) -> tuple[SavedScenario | None, list[str]]:
    """The scenario, if the query has one, and a sentence for each key that was ignored. Mail programs add their own."""
    given = dict(parse_qsl(query.removeprefix("?"), keep_blank_values=True))
    strangers = [key for key in given if key not in _KEYS and not key.startswith(("utm_", "bokeh-"))]
    notes = [f"The link's {key!r:.40} is no setting, and was ignored. {suggest(key, _KEYS)}" for key in strangers[:3]]
    if not given.keys() & set(_KEYS):
        return None, notes
    if given.get("more") == _TOO_LARGE:
        raise InputError("Its drawings and tables were too large for a link. Ask for the scenario file.")
    scenario = SavedScenario.from_text(given["more"]).scenario if "more" in given else Scenario()
    for key in _PLAIN:
        if key in given:
            scenario = scenario.with_text(key, given[key][:60])
    how: dict[str, Any] = {key: given[key][:60] for key in (*_TIMING, "method") if key in given}
    how |= {key: int(how[key]) for key in _TIMING if how.get(key, "").isdecimal()}
    method_named(how.get("method", "default"))
    return SavedScenario(scenario, RunSettings(**how)), notes


def query_of(dashboard: "Dashboard") -> str:
    """That of the last scenario that could be planned."""
    simulation = dashboard.simulation
    how = replace(RunSettings(method=simulation.model.method), **simulation.timing)
    return to_query(SavedScenario(simulation.plan.scenario, how))


def follow_address(dashboard: "Dashboard", location: Location) -> Message:
    """Open the scenario in the address, and keep the address up to date. Returns the message on how opening went.

    Not `location.sync`, which loses every value if one is bad, and cannot tell which.
    """
    outcome = Message()
    try:
        saved, notes = from_query(location.search)
        if saved:
            restore(dashboard, saved, outcome)
        if notes:
            outcome.say(" ".join(notes))
    except InputError as error:
        outcome.refuse("The link was not opened, so this is the baseline.", error)

    def write(*_events: param.parameterized.Event) -> None:
        location.search = query_of(dashboard)
        outcome.say()

    dashboard.simulation.param.watch(write, "plan")
    return outcome
