"""The keypoints of a kind of object, and the limbs that join them."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Skeleton:
    """The object looks the same in a mirror. Keypoints come in pairs: left, then right."""

    name: str
    keypoints: tuple[str, ...]
    limbs: tuple[tuple[int, int], ...]  # A tree. Each limb starts at a keypoint already reached.
