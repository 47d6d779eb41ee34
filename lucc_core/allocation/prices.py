"""The price of each transition, estimated on a sample, at which about the demanded number of cells choose it."""

import numpy as np

from .sweep import CLOSED

_ROUNDS = 5
# Standard errors, and whole sampled cells, by which candidates outnumber the demand.
_SAFETY_SIGMAS, _SAFETY_CELLS = 3.5, 5
_VERY_LOW = CLOSED // 4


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
    prices, cutoffs = np.full(targets, _VERY_LOW), np.full(targets, CLOSED + 1)
    if not size:
        return np.zeros(targets, int), cutoffs
    # A cell outside the best few for every target cannot matter.
    contested = int(ranks.sum())
    if contested < size:
        bars = np.partition(scores, size - contested, axis=1)[:, size - contested]
        scores = scores.compress((scores >= bars[:, None]).any(axis=0), axis=1)
    offers = np.zeros_like(scores)

    def advantage(target: int, rank: int) -> int:
        """By how much the rank-th keenest cell prefers `target`, before its price, to its best other choice."""
        offers[target] = 0
        keenness = scores[target] - offers.max(axis=0)
        place = max(keenness.size - rank, 0)
        return int(np.partition(keenness, place)[place])

    for _ in range(_ROUNDS if targets > 1 else 1):
        for target in range(targets):
            marginal = advantage(target, max(round(wanted[target]), 1))
            prices[target] = -marginal if marginal > _VERY_LOW else 0
            offers[target] = np.maximum(scores[target] + prices[target], 0)
    for target in np.flatnonzero(ranks < size):
        cutoffs[target] = max(advantage(target, ranks[target]), CLOSED + 1)
        offers[target] = np.maximum(scores[target] + prices[target], 0)
    return prices, cutoffs
