"""The price of each transition, estimated on a sample, at which about the demanded number of cells choose it."""

import numpy as np

from .bids import CLOSED, UNITS_PER_LOGIT

_ROUNDS = 5
# Standard errors, and whole sampled cells, by which candidates outnumber the demand.
_SAFETY_SIGMAS, _SAFETY_CELLS = 3.5, 5
_HIGHEST_PRICE = 100 * UNITS_PER_LOGIT


def estimate_prices(scores: np.ndarray, wanted: np.ndarray, *, caution: float) -> tuple[np.ndarray, np.ndarray]:
    """Prices, and for each target the lowest score worth considering.

    Parameters
    ----------
    scores
        (target, sampled cell), relative to staying; `CLOSED` where the rules bar the move.
    wanted
        How many of the sampled cells each target should get; fractions are fine.
    caution
        Widens the margin of spare candidates. Once it outgrows the sample, every cell is a candidate.
    """
    targets, size = scores.shape
    ranks = np.ceil(wanted + caution * (_SAFETY_SIGMAS * np.sqrt(wanted) + _SAFETY_CELLS)).astype(int)
    cutoffs = np.full(targets, CLOSED + 1)
    if not size:
        return np.zeros(targets, int), cutoffs
    # A cell outside the best few for every target cannot matter.
    scores = scores.compress((scores >= _nth_highest(scores, ranks.sum())[:, None]).any(axis=0), axis=1)
    # Start as if all targets wanted the same cells. From below, prices would creep up by the noise at each round.
    prices = _price_of(_nth_highest(scores, round(wanted.sum()) + 1))
    offers = np.maximum(scores + prices[:, None], 0)

    def keenness(target: int) -> np.ndarray:
        """By how much each cell prefers `target`, before its price, to its best other choice."""
        return scores[target] - offers[np.arange(targets) != target].max(axis=0, initial=0)

    for _ in range(_ROUNDS if targets > 1 else 0):
        for target in range(targets):
            prices[target] = _price_of(_nth_highest(keenness(target), round(wanted[target]) + 1))
            offers[target] = np.maximum(scores[target] + prices[target], 0)
    for target in np.flatnonzero(ranks < size).tolist():
        cutoffs[target] = max(int(_nth_highest(keenness(target), ranks[target])), CLOSED + 1)
    return prices, cutoffs


def _nth_highest(values: np.ndarray, rank: int) -> np.ndarray:
    place = max(values.shape[-1] - rank, 0)
    return np.partition(values, place)[..., place]


def _price_of(marginal_score: np.ndarray) -> np.ndarray:
    """The price at which that cell is indifferent. If it is barred, all open cells are wanted, at a high price."""
    return np.minimum(-marginal_score, _HIGHEST_PRICE)
