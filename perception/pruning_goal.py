"""What a user asks of pruning. Light to import."""

import math
from dataclasses import dataclass

from ..core.errors import InputError


@dataclass(frozen=True, kw_only=True)
class PruningGoal:
    saving: float = 0.8  # The share of modelled energy to remove.
    sparsity: float = 1.0  # Multiplies the model's own weight for the sparsity penalty.
    energy: float = 1.0  # Likewise for the energy-aware penalty.

    def __post_init__(self) -> None:
        if not 0 <= self.saving < 1:
            raise InputError(f"the saving is a share from 0 to below 1, not {self.saving}")
        for name in ("sparsity", "energy"):
            if not 0 <= (value := getattr(self, name)) < math.inf:
                raise InputError(f"the {name} penalty must be finite and 0 or more, not {value}")
