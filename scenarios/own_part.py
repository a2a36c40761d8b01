"""`twinyard model part`: from a mesh to a part file, a picture of it, and a scenario."""

import re
import shutil
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydantic import ValidationError

from ..assets.mesh_part import MeshPart, mesh_part, read_part
from ..assets.mesh_settings import PartFile
from ..core.arrays import Image
from ..core.errors import InputError
from ..core.images import write_image
from ..core.pose import placed, transform
from ..core.yaml_file import to_yaml
from ..sim.devices.camera import renderer_for
from ..sim.lighting import lighting_of
from ..sim.render.scene import Item, Scene
from ..sim.settings import CameraSettings, WorldSettings
from .models import new_folder
from .part_recipe import PartRecipe

PART, SCENARIO, PICTURE, MODEL = "part.yaml", "scenario.yaml", "keypoints.png", "model"
_SELF_CONTAINED = (".stl", ".glb", ".ply")  # Others may name files beside them, so are not copied.


def recipe_of(path: Path) -> PartRecipe:
    found = read_part(path)
    return PartRecipe(found.part, [found.panel()], found.settings.roll_deg)


def make_part(mesh: Path, out: Path, **keys: Any) -> PartFile:
    """Fills the new folder `out`. `keys` are a part file's, of which `unit` is needed."""
    name = re.sub(r"[^A-Za-z0-9_-]+", "_", mesh.stem)[:60]
    try:
        found = mesh_part(PartFile.model_validate({"name": name, "mesh": mesh, **keys}))
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"{mesh}: {'.'.join(map(str, first['loc'][:1]))}: {first['msg']}"
        ) from None
    data = found.settings.model_dump(mode="json", exclude_none=True)
    with new_folder(out) as folder:
        data["mesh"] = str(mesh.absolute())
        if mesh.suffix.lower() in _SELF_CONTAINED:
            data["mesh"] = Path(shutil.copyfile(mesh, folder / mesh.name)).name
        note = "# Points are in the mesh's own numbers. After any change, train again.\n"
        (folder / PART).write_text(note + to_yaml({"version": 1, **data}), encoding="utf-8")
        (folder / SCENARIO).write_text(_scenario_text(found), encoding="utf-8")
        write_image(folder / PICTURE, _picture(found))
    return found.settings


def _scenario_text(found: MeshPart) -> str:
    radius_mm = min(1e3 * found.shape.radius, 60)  # A small part is searched for from nearer.
    sideways, along = (
        {"uniform": [-round(k * radius_mm), round(k * radius_mm)]} for k in (1.2, 0.8)
    )
    data = {
        "version": 1,
        "extends": "connect",
        "cell": {"part": PART, "tool": {"shape": None}},
        "world": {"part": {"sideways_mm": [sideways, dict(sideways)], "along_mm": along}},
        "perception": {"part_model": MODEL},
    }
    return f"# An arm brings its tool to the {found.part.name}.\n{to_yaml(data)}"


def _picture(found: MeshPart) -> Image:
    """The face as the camera will be taught it, with its keypoints and its origin."""
    part, camera = found.part, CameraSettings(width_px=720, height_px=720, focal_scale=1.5)
    X_CP = placed((0, 0, 3.5 * part.face_radius))
    scene = Scene([Item(visual, 0, 0) for visual in part.visuals])
    light = lighting_of(WorldSettings(light_elevation_deg=-60, light_azimuth_deg=-120))
    rgb = renderer_for(camera).draw(scene, X_CP[None], np.eye(4), light).rgb.copy()
    marks = camera.lens.project(transform(X_CP, [(0, 0, 0), *part.keypoints]))
    origin, *points = np.rint(marks).astype(int).tolist()
    cv2.drawMarker(rgb, origin, (255, 60, 60), cv2.MARKER_CROSS, 30, 2)
    for point in points:
        cv2.circle(rgb, point, 7, (60, 255, 60), 2, cv2.LINE_AA)
    return rgb
