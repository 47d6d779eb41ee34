"""From class totals to a whole-number table of flows, with a row for each stratum and a column for each class."""

import numpy as np

from ..kernels.parallel import kernel

_LEAST_STAYING = 0.05
_NEWTON_STEPS = 100
_LONGEST_NEWTON_STEP = 3.0


def whole_numbers(values: np.ndarray, totals: np.ndarray | int) -> np.ndarray:
    """Round along the last axis so that the sums are `totals`, by largest remainder.

    >>> whole_numbers(np.array([1.4, 1.3, 2.3]), 5).tolist()
    [2, 1, 2]
    """
    floors = np.floor(values).astype(np.int64)
    place = np.argsort(np.argsort(floors - values, axis=-1, kind="stable"), axis=-1)
    return floors + (place < np.expand_dims(totals - floors.sum(axis=-1), -1))


def no_change(sizes: np.ndarray, classes: int) -> np.ndarray:
    return sizes[:, None] * np.tile(np.eye(classes, dtype=np.int64), (len(sizes) // classes, 1))


def nearest_totals(sizes: np.ndarray, allowed: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """`totals` if the strata can supply them in one step, or else the closest that they can."""
    return reroute(no_change(sizes, totals.size), allowed, totals).sum(axis=0)


def fit_flows(sizes: np.ndarray, allowed: np.ndarray, totals: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """The flows most like the from-to table `expected` that take strata of `sizes` to the feasible `totals`.

    A class's expected flow is shared among the strata that allow it, so that protecting land displaces change
    instead of removing it.
    """
    classes = totals.size
    open_land = (sizes[:, None] * allowed).reshape(-1, classes, classes)
    prior = (expected * open_land / np.maximum(open_land.sum(axis=0), 1)).reshape(-1, classes)
    staying = np.maximum(sizes - prior.sum(axis=1), _LEAST_STAYING * sizes)
    prior += no_change(staying, classes)
    flows, present = np.zeros(prior.shape, np.int64), sizes > 0
    fitted = _fit_margins(prior[present], sizes[present], totals)
    flows[present] = whole_numbers(fitted, sizes[present])
    return reroute(flows, allowed, totals)


def _fit_margins(prior: np.ndarray, row_sums: np.ndarray, column_sums: np.ndarray) -> np.ndarray:
    """Proportional fitting, solved by Newton's method: where most land stays, scaling in turns takes too long."""
    log_prior = np.log(prior, out=np.full(prior.shape, -np.inf), where=prior > 0)

    def scaled(log_factors: np.ndarray) -> tuple[np.ndarray, float]:
        logits = log_prior + log_factors
        log_sums = np.logaddexp.reduce(logits, axis=1)
        return np.exp(logits - log_sums[:, None]) * row_sums[:, None], row_sums @ log_sums - column_sums @ log_factors

    log_factors = np.zeros(column_sums.size)
    flows, objective = scaled(log_factors)
    tolerance = max(0.1, 1e-9 * row_sums.sum())
    for _ in range(_NEWTON_STEPS):
        gap = column_sums - flows.sum(axis=0)
        if np.abs(gap).max() < tolerance:
            break
        curvature = np.diag(flows.sum(axis=0) + 1e-3 * tolerance) - flows.T @ (flows / row_sums[:, None])
        step = np.linalg.solve(curvature, gap)
        step *= min(1, _LONGEST_NEWTON_STEP / np.abs(step).max())
        while (tried := scaled(log_factors + step))[1] > objective and np.abs(step).max() > 1e-3:
            step /= 2
        log_factors += step
        flows, objective = tried
    return flows


@kernel
def reroute(flows: np.ndarray, allowed: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """Move land within the rows of `flows` until the columns sum to `totals`, or no more can move.

    This is max-flow by shortest augmenting paths, from classes with too much land to classes with too little.
    """
    strata, classes = flows.shape
    surplus = np.empty(classes, np.int64)
    for land in range(classes):
        surplus[land] = -totals[land]
        for stratum in range(strata):
            surplus[land] += flows[stratum, land]
    queue, parent, through = np.empty(classes, np.int64), np.empty(classes, np.int64), np.empty(classes, np.int64)
    while True:
        head, tail, short = 0, 0, -1
        for land in range(classes):
            parent[land] = land if surplus[land] > 0 else -1
            if surplus[land] > 0:
                queue[tail], tail = land, tail + 1
        while head < tail and short < 0:
            giver, head = queue[head], head + 1
            for taker in range(classes):
                if parent[taker] >= 0:
                    continue
                # Prefer a stratum that has both flows already, so that rounding invents no new transition.
                best = -1
                for stratum in range(strata):
                    shared = min(flows[stratum, giver], flows[stratum, taker])
                    if flows[stratum, giver] > 0 and allowed[stratum, taker] and shared > best:
                        best, parent[taker], through[taker] = shared, giver, stratum
                if best >= 0:
                    queue[tail], tail = taker, tail + 1
                    if surplus[taker] < 0:
                        short = taker
        if short < 0:
            return flows
        amount, land = -surplus[short], short
        while parent[land] != land:
            amount, land = min(amount, flows[through[land], parent[land]]), parent[land]
        amount = min(amount, surplus[land])
        surplus[land] -= amount
        surplus[short] += amount
        while parent[short] != short:
            flows[through[short], short] += amount
            flows[through[short], parent[short]] -= amount
            short = parent[short]
