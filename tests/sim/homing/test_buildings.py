import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from twinyard.core.errors import InputError
from twinyard.sim.homing.indoors import pictures_of
from twinyard.sim.homing.layout import lay_out
from twinyard.sim.homing.pilot import tour
from twinyard.sim.homing.settings import Building, HomingWorld

FLAT = {
    "rooms": {
        "hall": {"min_m": [0, 0], "max_m": [4, 4]},
        "den": {"min_m": [4, 0], "max_m": [8, 4]},
    },
    "doors": [{"at_m": [4, 2]}],
    "landmarks": {"alpha": {"at_m": [0, 2]}, "clock": {"at_m": [8, 2]}},
}


@pytest.mark.parametrize("scenery", range(25))
def test_a_generated_building_is_what_nominal_promises(scenery):
    layout = lay_out(HomingWorld(scenery=scenery), "alpha")
    plan = layout.plan
    assert len(plan.landmarks) >= 8
    assert [each.shuffle_of for each in plan.building.landmarks.values()].count("alpha") == 1
    assert plan.edges_to_rooms("alpha")[plan.room_at(layout.start.xy, 1.2)] >= 4
    assert not any(way.via for way in plan.ways)
    flown = tour(plan, "alpha")
    assert set(flown[1:]) == set(plan.ways)
    assert [way.target for way in flown[:-1]] == [way.source for way in flown[1:]]


@pytest.mark.parametrize(("columns", "rows"), [(2, 1), (5, 1), (2, 2), (5, 2)])
def test_every_grid_can_be_built(columns, rows):
    for scenery in range(8):
        generator = {"columns": columns, "rows": rows, "loops": 4}
        plan = lay_out(HomingWorld(scenery=scenery, generator=generator), "alpha").plan
        assert (
            len(plan.landmarks)
            == 2 * len(plan.building.doors)
            == 2 * (2 * columns * rows - columns - rows)
        )


@pytest.mark.parametrize("scenery", range(5))
def test_a_shut_door_leaves_another_way(scenery):
    layout = lay_out(HomingWorld(scenery=scenery, generator={"loops": 2}, shut_on_route=1), "alpha")
    assert len(layout.shut) == 1
    assert layout.plan.routes_from("alpha", layout.shut).keys() == layout.plan.landmarks.keys()


def test_twins_differ_but_have_one_histogram():
    world = HomingWorld(scenery=3)
    layout = lay_out(world, "alpha")
    twin = next(n for n, each in layout.plan.building.landmarks.items() if each.shuffle_of)
    pictures = pictures_of(world, layout)
    a, b = (cv2.cvtColor(pictures[name], cv2.COLOR_RGB2GRAY).ravel() for name in ("alpha", twin))
    assert (np.bincount(a) == np.bincount(b)).all()
    assert abs(np.corrcoef(a, b)[0, 1]) < 0.3


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"doors": []}, "no doors lead from the landmark alpha to clock"),
        ({"doors": [{"at_m": [2, 0]}]}, "not wholly on a wall that two rooms share"),
        ({"rooms": FLAT["rooms"] | {"attic": {"min_m": [3, 3], "max_m": [6, 6]}}}, "overlap"),
        ({"landmarks": {"alpha": {"at_m": [0, 2]}}}, "den has a door but no landmark"),
        ({"landmarks": {"alpha": {"at_m": [2, 2]}}}, "not wholly on any wall"),
        ({"landmarks": {"alpha": {"at_m": [4, 3.2]}}}, "move it 0.1 m into one"),
        ({"landmarks": {"alpha": {"at_m": [3.9, 2.2]}}}, "hangs over a door"),
        ({"landmarks": {"alpha": {"at_m": [0, 0.55]}}}, "clear of every wall"),
        ({"landmarks": {"alpha": {"at_m": [0, 2], "shuffle_of": "alpha"}}}, "cannot be a shuffle"),
    ],
)
def test_an_impossible_building_is_refused_with_its_cause(change, cause):
    with pytest.raises(ValidationError, match=cause):
        Building.model_validate(FLAT | change)


def test_a_picture_or_start_that_is_not_there_is_refused():
    with pytest.raises(InputError, match=r"world\.pictures: .*did you mean clock"):
        lay_out(HomingWorld(building=FLAT, pictures={"clok": __file__}), "clock")
    with pytest.raises(InputError, match="is not in a room"):
        lay_out(HomingWorld(building=FLAT, start={"at_m": [4, 1]}), "clock")
