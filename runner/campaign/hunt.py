"""Searches a scenario's ranges for its worst requirement margin, by differential evolution."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.randomness import stream
from ...core.whole_file import write_whole
from ...core.yaml_file import to_yaml
from ...scenarios.loader import Template
from .crew import Order
from .results import WorstCase

# The search runs past each range by this share and is clipped to it. Worst cases tend to lie at
# the very ends, which the optimiser would otherwise only creep towards.
_OVERSHOOT = 0.15


def search(
    template: Template, seed: int, runs: int, margins: Callable[[Sequence[Order]], list[float]]
) -> None:
    """Calls `margins` with each generation's runs. How many there are depends on `runs` alone."""
    from scipy.optimize import differential_evolution

    ranges, draws = template.distributions, stream(seed, "hunt")
    size = max(5, round(1.5 * math.sqrt(runs)))
    tried = 0

    def generation(shares: Array) -> Array:
        nonlocal tried
        orders: list[Order] = []
        for column in shares.T.clip(0, 1).tolist()[: runs - tried]:
            pairs = zip(ranges.items(), column, strict=True)
            values = {key: each.quantile(share) for (key, each), share in pairs}
            orders.append(Order(0, tried + len(orders), seed, values))
        tried += len(orders)
        return np.array([*margins(orders), *[math.inf] * (size - len(orders))])

    strata = draws.permuted(np.tile(np.arange(size), (len(ranges), 1)), axis=1).T
    latin_hypercube = (strata + draws.random(strata.shape)) / size
    differential_evolution(
        generation,
        bounds=[(-_OVERSHOOT, 1 + _OVERSHOOT)] * len(ranges),
        init=latin_hypercube * (1 + 2 * _OVERSHOOT) - _OVERSHOOT,
        maxiter=math.ceil(runs / size) - 1,
        atol=-math.inf,  # Equal margins are a plateau, not the end.
        seed=draws,
        polish=False,
        updating="deferred",
        vectorized=True,
    )


def write_worst(template: Template, seed: int, worst: WorstCase) -> None:
    """As a scenario file with nothing left to draw. One that is there already may be edited."""
    if not Path(worst.file).exists():
        data = template.draw(seed, worst.drawn).model_dump(mode="json", by_alias=True)
        write_whole(worst.file, "# The worst case that a hunt found.\n" + to_yaml(data))
