"""Where each class of the synthetic land cover belongs, and where it has been gaining.

The weights were chosen for a plausible look. Noise and invented settlements are no drivers, so a model can learn
the pattern of change, but not all of it.
"""

import numpy as np

from .fields import ramp

Place = dict[str, np.ndarray]
Preference = tuple[np.ndarray, np.ndarray]


def suitability(place: Place) -> tuple[np.ndarray, np.ndarray]:
    """Suitability at the last date, and its gain in a decade. Rows follow `history.CLAIMANTS`."""
    scores, trends = zip(*(rule(place) for rule in (_water, _urban, _cropland, _bamboo, _conifer)), strict=True)
    return np.stack(scores), np.stack(trends)


def _water(place: Place) -> Preference:
    """Rivers and lakes first; then ponds on the lowest plains, which come and go."""
    marsh = ramp(place["elevation"], 40, 8) * ramp(place["ruggedness"], 0.1, 0) * (1 - place["city"])
    ponds = 3 * marsh - 6 + 0.55 * place["third"] + 0.5 * place["patches"] + 0.3 * place["boom"] + 0.2 * place["estate"]
    lasting = (place["river"] > 0) | (place["flooding"] + 0.1 * place["first"] - 0.1 * place["spurs"] > 0)
    return np.where(lasting, 8 + place["river"] + place["flooding"], ponds), 0.06 * place["second"]


def _urban(place: Place) -> Preference:
    """Around cities, towns and villages, along roads, and off the slopes."""
    roadside = np.exp(-place["distance_to_roads"] / 2)
    centres = np.maximum(np.maximum(5.6 * place["city"], 4.8 * place["towns"]), 4 * place["villages"])
    score = centres + 0.8 * place["city"] + 1.6 * place["roads"] + 0.8 * roadside + 0.2 * place["boom"]
    score += 0.3 * place["plot"] + 0.33 * place["estate"] + 0.25 * place["first"]
    score += 2 * place["paved"] + place["patches"] * (0.15 + 1.3 * place["city"])
    score -= 0.13 * place["slope"] + 2 * place["ruggedness"] + place["elevation"] / 900
    trend = 0.35 * roadside + 0.4 * place["roads"] + 0.6 * place["city"] - 0.5 * place["villages"]
    return score, trend + 0.14 * place["third"] + 0.1 * place["boom"]


def _cropland(place: Place) -> Preference:
    """Plains and valley floors, and terraces on gentle slopes, which are being given up."""
    score = -2.2 * place["ruggedness"] - 0.085 * place["slope"] - ramp(place["above_stream_m"], 0, 140)
    score += 0.22 * place["second"] + 0.1 * place["plot"] + 0.15 * place["patches"] + place["villages"]
    return score - place["elevation"] / 1100, 0.11 * place["third"] - 0.012 * place["slope"]


def _bamboo(place: Place) -> Preference:
    """Groves on low, moist slopes, most of all in the north-west."""
    heartland = np.exp(-((place["x"] - 170) ** 2 + (place["y"] - 80) ** 2) / 40**2)
    score = 1.5 * heartland + 0.45 * place["east"] + 0.35 * place["patches"] + 0.42 * place["first"]
    score += 1.1 * place["facing_north"] - np.abs(place["elevation"] - 350) / 420 - place["above_stream_m"] / 190
    return score, 0.11 * place["second"] + 0.03 * (place["temperature"] - 15) - 0.006 * place["distance_to_roads"]


def _conifer(place: Place) -> Preference:
    """Ridges, heights and dry, sunny slopes. Broadleaf trees are taking over the warmer ones."""
    score = place["above_stream_m"] / 140 + place["elevation"] / 900 - 2.2 * place["facing_north"]
    score += 0.4 * place["south"] + 0.4 * place["third"] + 0.25 * place["second"] - 0.2 * place["patches"]
    return score, 0.13 * place["first"] - 0.04 * (place["temperature"] - 15)
