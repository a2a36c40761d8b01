"""What a part's detector knows of the part. Trained networks carry it, so they need no drawing."""

import json
from collections.abc import Mapping

import numpy as np

from ...assets.part import Part

LAYOUT = "layout"


def describe(part: Part) -> dict[str, str]:
    """As a network's metadata."""
    layout = {
        "keypoints_m": np.round(part.keypoints, 7).tolist(),
        "symmetry": int(part.symmetry),
        "face_radius_m": round(float(part.face_radius), 7),
    }
    return {"part": part.name, LAYOUT: json.dumps(layout)}


def described_part(metadata: Mapping[str, str]) -> Part | None:
    """With no visuals. None for networks that name their part and say no more."""
    if LAYOUT not in metadata:
        return None
    layout = json.loads(metadata[LAYOUT])
    return Part(
        name=metadata["part"],
        visuals=(),
        keypoints=np.array(layout["keypoints_m"], float),
        symmetry=layout["symmetry"],
        face_radius=layout["face_radius_m"],
    )
