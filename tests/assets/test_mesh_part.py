import numpy as np
import pytest
import trimesh

from twinyard.assets import meshes
from twinyard.assets.connect.charging import socket
from twinyard.assets.connect.settings import SOCKET_FILE
from twinyard.assets.mesh_part import read_part
from twinyard.core.errors import InputError
from twinyard.core.pose import placed, transform, turn_z
from twinyard.scenarios.loader import load
from twinyard.scenarios.own_part import make_part


def made(tmp_path, mesh, suffix="stl", **keys):
    mesh.export(path := tmp_path / f"my part.{suffix}")
    make_part(path, tmp_path / "out", **keys)
    return read_part(tmp_path / "out" / "part.yaml").part


def flange(holes):
    angles = np.arange(holes) * 2 * np.pi / holes
    centres = 0.03 * np.column_stack([np.cos(angles), np.sin(angles)])
    circle = meshes.arc(1, 0, 2 * np.pi, 121)[:-1]
    return meshes.extrude(0.04 * circle, 0, 0.01, [0.004 * circle + each for each in centres])


@pytest.mark.parametrize(
    ("suffix", "unit", "scale", "facing", "turn_deg"),
    [("obj", "in", 1 / 25.4, "+z", (0, 0, 0)), ("glb", "m", 1e-3, "-y", (90, 0, 0))],
)
def test_format_unit_and_pose_of_a_mesh_change_nothing(
    tmp_path, suffix, unit, scale, facing, turn_deg
):
    mesh = meshes.moved(socket(), placed((30, -500, 7), turn_deg)).apply_scale(scale)
    part, shipped = (
        made(tmp_path, mesh, suffix, unit=unit, facing=facing),
        read_part(SOCKET_FILE).part,
    )
    assert part.keypoints == pytest.approx(shipped.keypoints, abs=1e-5)
    assert (part.symmetry, part.name) == (1, "my_part")


@pytest.mark.parametrize("holes", [5, 6])
def test_a_symmetry_is_found_and_shifts_the_order_of_the_keypoints(tmp_path, holes):
    part = made(tmp_path, flange(holes), unit="m")
    assert part.symmetry == holes
    assert np.hypot(*part.keypoints.T[:2]) == pytest.approx(0.03, abs=1e-5)
    turned = transform(turn_z(2 * np.pi / holes), part.keypoints)
    assert turned == pytest.approx(np.roll(part.keypoints, -1, axis=0), abs=1e-5)


@pytest.mark.parametrize(
    ("mesh", "keys", "message"),
    [
        (socket(), {"unit": "m"}, "is its unit really m"),
        (socket(), {"unit": "feet"}, "unit"),
        (meshes.cylinder(0.03, 0.01, sections=90), {"unit": "m"}, "round"),
        (trimesh.creation.icosphere(3, 0.03), {"unit": "m"}, "no sharp edge"),
        (meshes.box((0.05, 0.03, 0.01)), {"unit": "m"}, "give `keypoints`"),
        (
            socket(),
            {"unit": "mm", "keypoints": [(x, x * x / 30, -x / 5) for x in range(0, 30, 6)]},
            "one plane",
        ),
    ],
)
def test_what_cannot_serve_is_refused_and_leaves_nothing(tmp_path, mesh, keys, message):
    with pytest.raises(InputError, match=message):
        made(tmp_path, mesh, **keys)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("suffix", ["stl", "obj", "glb"])
def test_a_broken_file_is_named(tmp_path, suffix):
    (path := tmp_path / f"broken.{suffix}").write_bytes(b"\x00\x01 not a mesh" * 9)
    with pytest.raises(InputError, match="broken"):
        make_part(path, tmp_path / "out", unit="mm")


def test_a_piece_for_each_face_is_welded_and_keeps_its_linear_colour(tmp_path):
    whole = socket()
    finish = trimesh.visual.material.PBRMaterial(baseColorFactor=[0.2, 0.2, 0.2, 1.0])
    normals = np.unique(whole.face_normals.round(3), axis=0, return_inverse=True)[1]
    pieces = whole.submesh([np.flatnonzero(normals == each) for each in np.unique(normals)])
    for piece in pieces:
        piece.visual = trimesh.visual.TextureVisuals(material=finish)
    part = made(tmp_path, trimesh.Scene(pieces), "glb", unit="mm")
    assert len(part.keypoints) == 8
    assert max(each.material.color[0] for each in part.visuals) == pytest.approx(0.2, abs=0.01)


def test_the_largest_part_gets_a_scenario_that_loads(tmp_path):
    made(tmp_path, socket().apply_scale(3.99), unit="mm")
    (tmp_path / "out" / "model").mkdir()
    assert load(tmp_path / "out" / "scenario.yaml").task.name == "connect"
