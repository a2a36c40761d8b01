import time

import numpy as np
import pytest

from twinyard.assets.bricks.brick import KINDS
from twinyard.assets.bricks.brick_body import brick, brick_looks
from twinyard.assets.bricks.pattern import Pattern, check_pattern, first_fall, random_pattern
from twinyard.assets.bricks.pattern_file import parse_pattern, read_pattern
from twinyard.core.errors import InputError

WALL = Pattern((("red", "green", "blue"), ("blue", "red", "red")))


@pytest.mark.parametrize(
    "text",
    [
        "R G B\nB R R\n",
        "\ufeffR G B\r\nB R R\r\n\r\n",
        "r g b\rb r r",
        "R,G,B,,\n,,,,\nB,R,R,,\n",
        '"R";"G";"B"\n"B";"R";"R"',
        "R\tG\tB\nB\tR\tR",
        "  R  G\u00a0B \n\n B R R",
        "RGB\nBRR",
        "R-G-B\nB-R-R",
        "| R | G | B |\n|---|---|---|\n| B | R | R |",
        "Red, Green, Blue\nblue red RED.",
        "North wall, 3/4/2026\n=====\nR G B\nB R R",
        "Wall B\nR G B\nB R R",
        "R = red, G = green, B = blue\nR G B\nB R R",
        "# bottom first\nR G B  # long\nB R R // short",
        "Layer 1: R G B\nLayer 2: B R R",
        "1. R G B\n2. B R R",
        "layer,first,second,third\n1,R,G,B\n2,B,R,R",
        "R G B / B R R",
        "RGB/BRR",
        "R - G - B\nB - R - R",
        "- R G B\n- B R R",
    ],
)
def test_retyped_files_give_the_same_wall(tmp_path, text):
    path = tmp_path / "wall.txt"
    path.write_bytes(text.encode())
    assert read_pattern(path) == WALL


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no bricks"),
        ("R G X\nR G", "line 1: 'X' is no brick"),
        ("RGXB\nR G", "line 1: 'RGXB' is no brick"),
        ("Y\nR G", "line 1: 'Y' is no brick"),
        ("R G\nthe second wall\nR G", "line 2: 'the' is no brick"),
        ("O O\nR G", "line 1: bricks are missing"),
        ("R,,G\nR", "line 1: an empty place"),
        ("G G\n,R", "line 2: an empty place"),
        ("G G G\nR R - G", "line 2: an empty place"),
        ("G G G\nR _ G", "line 2: '_' is no brick"),
        ("Layer 2: R\nLayer 1: G", "line 1: this is layer 1, not 2"),
        ("top to bottom\nR\nG", "line 1: layers are listed from the bottom up"),
        ("R/G/B\nB/R/R", "line 1: a slash ends a layer"),
        ("R\n" * 21, "line 21: at most 20 layers"),
        ("R" * 1001, "1000 bricks"),
    ],
)
def test_what_is_unclear_is_refused_with_its_line(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_pattern(text)


def test_unreadable_files_are_named(tmp_path):
    (tmp_path / "wide.txt").write_text("R G", encoding="utf-16")
    (tmp_path / "huge.txt").write_text("R " * 60_000)
    for name, cause in (("wide", "UTF-8"), ("huge", "100,000 bytes"), ("absent", "No such")):
        with pytest.raises(InputError, match=f"{name}.txt.*{cause}"):
            read_pattern(tmp_path / f"{name}.txt")


@pytest.mark.parametrize("filler", [" ", ",", "R ,", "-", "1", "top "])
def test_long_lines_are_judged_quickly(filler):
    start = time.process_time()
    with pytest.raises(InputError):
        parse_pattern("R\nR" + filler * (90_000 // len(filler)) + "X")
    assert time.process_time() - start < 0.5


@pytest.mark.parametrize(("name", "layers", "length_m"), [("Wall1", 5, 3.6), ("Wall2", 2, 10.8)])
def test_the_challenges_walls_stand(shared_data, name, layers, length_m):
    pattern = read_pattern(shared_data / "wall_patterns" / f"{name}.txt")
    check_pattern(pattern, max_layers=5)
    assert len(pattern.layers) == layers
    assert pattern.length_m(0) == pytest.approx(length_m)
    assert pattern.counts["red"] == 2 * pattern.counts["green"] == 4 * pattern.counts["blue"]


def test_slots_lie_end_to_end_from_the_origin():
    centres = np.array([slot.X_LB[:3, 3] for slot in WALL.slots(0.01)])
    assert centres[:, 0] == pytest.approx([0.15, 0.61, 1.52, 0.6, 1.36, 1.67])
    assert centres[:, 2] == pytest.approx([0.1] * 3 + [0.3] * 3)


def test_every_reason_is_given():
    with pytest.raises(InputError) as refusal:
        check_pattern(
            parse_pattern("R / B / R"), max_layers=2, max_length_m=1, stock={"red": 1}, source="f"
        )
    assert str(refusal.value) == (
        "f: it cannot stand: brick 1 of layer 2 (blue) has its centre 0.300 m past the end of the "
        "layer below; it cannot be reached: it has 3 layers, and the arm lays 2; it cannot be "
        "reached: it is 1.20 m long, with room for 1.00 m; bricks are missing: it needs 2 red and "
        "the piles hold 1, it needs 1 blue and the piles hold 0"
    )


@pytest.mark.parametrize(
    ("text", "stands"),
    [
        ("G R / B", True),
        ("R / G", False),  # Balanced on the very edge.
        ("G R / B / G R", True),
        ("G R / B / R R R R", True),
        ("R R R / G G", False),
        ("B / R B / R", True),
        ("B / G B", False),
        ("B R / G B / B G", True),
        ("B R / G B / B R R / B R R / B R R", True),
        ("R R R / B / B / B", True),
    ],
)
def test_overhangs(text, stands):
    assert (first_fall(parse_pattern(text).slots()) is None) == stands


def falls_in_physics(pattern):
    from twinyard.assets.body import Box, Link
    from twinyard.core.pose import pose
    from twinyard.sim.render.scene import Lighting
    from twinyard.sim.world import World

    world = World(Lighting(), rate_hz=120)
    floor = Link(name="floor", mass=0, inertia=(0, 0, 0), colliders=[Box((20, 2, 1))])
    world.add([floor], pose((0, 0, -0.5)), fixed=True)
    slots = pattern.slots()
    for index, slot in enumerate(slots):
        world.add(brick(str(index), slot.color), slot.X_LB)
        world.settle(0.4 if slot.layer else 0)
    moved = [np.abs(world.pose_of(str(i)) - slot.X_LB).max() for i, slot in enumerate(slots)]
    world.close()
    return max(moved) > 0.01


@pytest.mark.parametrize(
    ("text", "stands"),
    [("B / R B / R", True), ("B / R R G / R R R R", True), ("B / R R R / B R", False)],
)
def test_verdicts_agree_with_the_physics_engine(text, stands):
    pattern = parse_pattern(text)
    assert (first_fall(pattern.slots()) is None) == stands
    assert falls_in_physics(pattern) != stands


def test_random_patterns_stand_and_read_back():
    patterns = [random_pattern(np.random.default_rng(seed)) for seed in range(200)]
    assert {pattern.counts.total() for pattern in patterns} == {6, 7, 8}
    assert len(set(patterns)) > 150
    for pattern in patterns:
        assert len(pattern.layers) == 2
        assert parse_pattern(pattern.text) == pattern
        check_pattern(pattern)
    assert not any(falls_in_physics(pattern) for pattern in patterns[:3])


@pytest.mark.parametrize("color", KINDS)
def test_a_bricks_looks_have_the_data_sheets_sizes(color):
    faces, _, plate = brick_looks(color)
    assert np.ptp(faces.vertices, axis=0) == pytest.approx(KINDS[color].size_m)
    assert np.ptp(plate.vertices, axis=0) == pytest.approx((0.25, 0.15, 0))
