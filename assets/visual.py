"""What cameras see of a body: triangle meshes with materials."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.arrays import Image, Pose
from ..core.pose import transform


@dataclass(frozen=True, kw_only=True, eq=False)
class Material:
    color: tuple[float, float, float]  # Linear albedo; multiplies the texture.
    specular: float = 0.0  # Strength of the highlight.
    shininess: float = 20.0  # Blinn-Phong exponent.
    texture: Image | None = None  # Repeats; uv (0, 0) is its top left corner.


@dataclass(frozen=True, kw_only=True, eq=False)
class Visual:
    """A mesh in its link's frame. Faces wind anticlockwise from outside; backs are not drawn."""

    vertices: NDArray[np.float32]  # (n, 3)
    normals: NDArray[np.float32]  # (n, 3), unit.
    faces: NDArray[np.int32]  # (m, 3)
    material: Material
    uv: NDArray[np.float32] | None = None  # (n, 2); needed with a texture.
    casts_shadow: bool = True

    def moved(self, X: Pose) -> Visual:
        return replace(
            self,
            vertices=transform(X, self.vertices).astype(np.float32),
            normals=(self.normals @ X[:3, :3].T).astype(np.float32),
        )


class Deferred(Sequence[Visual]):
    """Some visuals that are made when first looked at, which a run with no camera never does."""

    def __init__(self, make: Callable[[], Sequence[Visual]]) -> None:
        self._make = make

    @cached_property
    def made(self) -> Sequence[Visual]:
        return self._make()

    def __getitem__(self, index: Any) -> Any:
        return self.made[index]

    def __len__(self) -> int:
        return len(self.made)

    def __bool__(self) -> bool:
        return True
