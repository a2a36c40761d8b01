"""Packs visuals as binary glTF, which keeps their normals, finishes and textures."""

from collections.abc import Iterable

import numpy as np
import PIL.Image
import trimesh
from trimesh.visual import TextureVisuals
from trimesh.visual.material import PBRMaterial

from ...assets.visual import Material, Visual

_GHOST = {"baseColorFactor": (0.25, 0.75, 1.0, 0.3), "emissiveFactor": (0.02, 0.15, 0.3)}


def to_glb(visuals: Iterable[Visual], *, ghost: bool = False) -> bytes:
    scene = trimesh.Scene()
    for visual in visuals:
        material = _finish(visual.material, ghost)
        # trimesh counts v from the bottom of a texture.
        uv = None if ghost or visual.uv is None else visual.uv * (1, -1) + (0, 1)
        looks = TextureVisuals(uv=uv, material=material)
        scene.add_geometry(
            trimesh.Trimesh(
                visual.vertices,
                visual.faces,
                vertex_normals=visual.normals,
                visual=looks,
                process=False,
            )
        )
    data: bytes = scene.export(file_type="glb", include_normals=True)
    return data


def _finish(material: Material, ghost: bool) -> PBRMaterial:
    if ghost:
        return PBRMaterial(**_GHOST, alphaMode="BLEND", metallicFactor=0.0, roughnessFactor=1.0)
    texture = None if material.texture is None else PIL.Image.fromarray(material.texture)
    if texture is not None:
        texture.format = "JPEG"
    # The roughness whose highlight is as wide as Blinn-Phong's; a matt finish has none.
    roughness = (2 / (material.shininess + 2)) ** 0.25 if material.specular else 1.0
    return PBRMaterial(
        baseColorFactor=np.clip([*material.color, 1.0], 0.0, 1.0),
        baseColorTexture=texture,
        metallicFactor=0.0,
        roughnessFactor=roughness,
    )
