"""An assessment in plain words."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from .scoring import Assessment


def verdict(result: "Assessment") -> str:
    scores = result.scores
    observed = scores.misses + scores.hits + scores.wrong_hits
    simulated = scores.hits + scores.wrong_hits + scores.false_alarms
    if not observed and not simulated:
        sentences = ["Nothing changed and no change was simulated, so the figure of merit is undefined."]
    elif not observed:
        sentences = ["Nothing changed, so all the simulated change is false alarms, and it does not beat “no change”."]
    elif not simulated:
        sentences = [
            "The simulation changes nothing: it misses all the change, and beats neither chance nor “no change”."
        ]
    else:
        sentences = [_headline(result), _against_chance(result), _against_no_change(result), _main_error(result)]
    return " ".join(filter(None, [result.caveat, *sentences]))


def percent(fraction: float) -> str:
    """
    >>> [percent(fraction) for fraction in (0.25, 0.00583, 0, float("nan"))]
    ['25.0 %', '0.58 %', '0.0 %', 'undefined']
    """
    if np.isnan(fraction):
        return "undefined"
    return f"{100 * fraction:.2g} %" if 0 < abs(fraction) < 0.01 else f"{100 * fraction:.1f} %"


def _headline(result: "Assessment") -> str:
    return {
        (True, True): "The simulation beats both chance and “no change”.",
        (True, False): "The simulation beats chance, but not “no change”, which is usual cell by cell in this field.",
        (False, True): "The simulation beats “no change”, but not chance.",
        (False, False): "The simulation beats neither chance nor “no change”.",
    }[result.beats_chance, result.beats_no_change]


def _against_chance(result: "Assessment") -> str:
    own, _, chance = result.baselines.figure_of_merit
    opening = f"Its figure of merit is {percent(own)}"
    if result.beats_chance:
        return f"{opening}, {result.times_chance:.2f} times the {percent(chance)} of the same flows placed at random."
    luck = ", a gap that luck could explain" if own > chance and not np.isclose(own, chance) else ""
    return f"{opening}, against {percent(chance)} for the same flows placed at random{luck}."


def _against_no_change(result: "Assessment") -> str:
    own, unchanged, _ = 1 - result.baselines.overall_accuracy
    errors = f"It is wrong on {percent(own)} of the area, and predicting no change on {percent(unchanged)}"
    if result.beats_no_change or result.provisional:
        return f"{errors}."
    size = result.beats_no_change_from
    if size is None:
        return f"{errors}; larger blocks give it no lasting lead."
    km = result.by_resolution.block_km[size]
    across = "" if np.isnan(km) else f" ({km:,.{0 if km >= 10 else 1}f} km)" if km >= 1 else f" ({km * 1000:.3g} m)"
    return f"{errors}; it wins from blocks of {size} × {size} cells{across} up."


def _main_error(result: "Assessment") -> str:
    scores = result.scores
    side = "too little" if scores.misses > scores.false_alarms else "too much"
    parts = {
        f"how much changes ({side})": scores.quantity_of_change,
        "where change falls": scores.allocation_of_change,
        "which class the land turns into": scores.wrong_hits,
    }
    if not (error := sum(parts.values())):
        return ""
    first, second, _ = sorted(parts, key=parts.__getitem__, reverse=True)
    if (share := round(100 * parts[first] / error)) > 50:
        return f"The error is mostly in {first}: {share} % of it."
    shares = " and ".join(f"{part}, {100 * parts[part] / error:.0f} %," for part in (first, second))
    return f"The error is shared between {shares.removesuffix(',')}."
