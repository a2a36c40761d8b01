import numpy as np
import pytest

from twinyard.core.errors import InputError
from twinyard.core.taught import Taught
from twinyard.core.taught_folder import load_taught, save_taught
from twinyard.core.taught_map import RouteMap

LANDMARK = {
    "height_m": 1.4,
    "outline": [[0.3, 0.2], [0.7, 0.2], [0.7, 0.8], [0.3, 0.8]],
    "corners_m": [[1.7, 0.4, 0.2], [1.7, -0.4, 0.2], [1.7, -0.4, -0.4], [1.7, 0.4, -0.4]],
}
MAP = RouteMap.model_validate(
    {
        "version": 1,
        "landmarks": {"hall": LANDMARK, "Küche": LANDMARK},
        "manoeuvres": [
            {
                "from": "hall",
                "to": "Küche",
                "start": {"at_m": [-4, 3, 0], "heading_deg": 90},
                "legs": [{"at_m": at, "heading_deg": 0} for at in ([-4, 0, 0], [0, 0, 0])],
                "in_sight_m": 4,
            }
        ],
    }
)


@pytest.fixture
def folder(tmp_path):
    images = dict.fromkeys(MAP.landmarks, np.zeros((18, 32, 3), np.uint8))
    save_taught(Taught(made_on="test", joints_rad={}, images=images, route_map=MAP), tmp_path)
    return tmp_path


def test_a_map_reads_back_also_as_windows_saves_it(folder):
    assert load_taught(folder).route_map == MAP
    text = (folder / "map.yaml").read_text("utf-8")
    (folder / "map.yaml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert load_taught(folder).route_map == MAP


def test_lengths_and_layout():
    assert MAP.manoeuvres[0].leg_lengths_m == [3, 4]
    assert MAP.manoeuvres[0].blind_m == 3
    assert MAP.layout()["Küche"].xy == pytest.approx(-3 - 4j)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("from: hall", "from: hal", r"map.yaml:\d+.*from: no landmark 'hal' \(did you mean hall"),
        ("version: 1", "version: 2", "newer than this Twinyard"),
        ("  hall:", "  porch:", "porch: has no view"),
        ("  hall:", "  <b>:", "is not a name"),
        ("[0.7, 0.2]", "[0.1, 0.9]", "must go clockwise"),
        ("[1.7, 0.4, 0.2]", "[0.0, 0.4, 0.2]", "at least 0.4 m ahead"),
    ],
)
def test_a_bad_edit_is_refused_with_its_cause(folder, old, new, cause):
    text = (folder / "map.yaml").read_text("utf-8")
    assert old in text
    (folder / "map.yaml").write_text(text.replace(old, new), "utf-8")
    with pytest.raises(InputError, match=cause):
        load_taught(folder)
