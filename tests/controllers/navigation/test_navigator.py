import cmath
import math
from dataclasses import dataclass, replace

import numpy as np
import pytest

from twinyard.controllers.navigation.navigator import DriveLimits, Navigator
from twinyard.controllers.navigation.planner import _Grid, clearances, plan
from twinyard.core.level_pose import LevelPose
from twinyard.core.navigation_messages import ObstacleScan

RADIUS_M, POST_M, STEP_S = 0.55, 0.28, 0.04
LIMITS = DriveLimits(1.5, 0.6, 1.0, 1.5)
BEARINGS = np.radians(np.arange(-34, 35))


def scan_of(now_ns, X_MB, posts, rng):
    rays = np.exp(1j * (BEARINGS + X_MB.yaw))[:, None]
    local = (np.array([*posts, 1e3]) - X_MB.xy - 0.36 * X_MB.facing) / rays
    ranges = local.real - np.sqrt(np.maximum(POST_M**2 - local.imag**2, 0))
    ranges = np.where((np.abs(local.imag) < POST_M) & (ranges > 0), ranges, 9.0).min(axis=1)
    ranges += rng.normal(0, 0.004 * ranges**2)
    return ObstacleScan(
        captured_ns=now_ns,
        delivered_ns=now_ns,
        origin_m=np.array((0.36, 0)),
        bearings_rad=BEARINGS,
        hit_m=ranges * (ranges < 6),
        free_m=np.minimum(ranges, 6),
    )


@dataclass
class Trip:
    X_MB: LevelPose
    seconds: float = 0.0
    least_m: float = math.inf  # From the middle of the base to the side of a post.
    arrived: bool = False
    blocked: bool = False


def drive(start, goal, posts, navigator=None, seconds=40, from_s=0):
    """`posts` gives their places from the time and the base's place. Scans come 0.12 s late."""
    navigator, trip, twist = navigator or Navigator(LIMITS), Trip(start), np.zeros(3)
    rng, ramp = np.random.default_rng(0), np.array((0.6, 0.6, 1.5)) * STEP_S
    for tick in range(round(seconds / STEP_S)):
        trip.seconds, now_ns, X_MB = tick * STEP_S, (tick + 25 * from_s) * 40_000_000, trip.X_MB
        places = posts(trip.seconds, X_MB.xy)
        if tick % 5 == 0:
            taken = scan_of(now_ns, X_MB, places, rng), X_MB
        elif tick % 5 == 3:
            navigator.observe(*taken)
        guidance = navigator.step(now_ns, X_MB, twist, goal, RADIUS_M)
        trip.least_m = min([trip.least_m, *(abs(X_MB.xy - place) - POST_M for place in places)])
        trip.arrived, trip.blocked = guidance.arrived, guidance.blocked
        if trip.arrived:
            break
        twist = np.clip(guidance.twist, twist - ramp, twist + ramp)
        shift = complex(*twist[:2]) * cmath.rect(STEP_S, twist[2] * STEP_S / 2)
        trip.X_MB @= LevelPose(shift, 0, twist[2] * STEP_S)
    return trip


def standing(*places):
    return lambda *_: places


@pytest.mark.parametrize("seed", range(12))
def test_it_gets_through_scattered_posts_from_any_heading(seed):
    rng = np.random.default_rng(seed)
    start, goal = (LevelPose(xy, 0, rng.uniform(-3, 3)) for xy in (0j, 8 + 0j))
    posts = rng.uniform(1.2, 6.8, 6) + 1j * rng.uniform(-2, 2, 6)
    trip = drive(start, goal, standing(*posts))
    assert trip.arrived and trip.X_MB.distance(goal) < 0.15 and trip.X_MB.angle(goal) < 0.15
    assert trip.least_m > RADIUS_M - 0.05 and trip.seconds < 25


@pytest.mark.parametrize("distance_m", [0.0, 0.2, 0.6, 1.5, 6.0])
@pytest.mark.parametrize("bearing", [0.0, 1.6, 3.1])
def test_open_ground_takes_no_longer_than_its_turns_and_drive(distance_m, bearing):
    trip = drive(LevelPose(), LevelPose(cmath.rect(distance_m, bearing), 0, 0.3), standing())
    assert trip.arrived and trip.seconds < 2 * bearing + 3 * math.sqrt(distance_m) + 2


@pytest.mark.parametrize("seed", range(12))
def test_it_keeps_clear_of_someone_who_paces_across_its_way(seed):
    """The walker turns back rather than walk into the base, but never gets out of its way."""
    rng = np.random.default_rng(seed)
    walker = {
        "at": complex(rng.uniform(2.5, 5), rng.uniform(-2, 2)),
        "stride": 0.04j * rng.uniform(0.4, 1.2),
    }

    def posts(_, base):
        ahead = walker["at"] + walker["stride"]
        if abs(ahead.imag) > 2 or abs(ahead - base) < min(abs(walker["at"] - base), 1.2):
            walker["stride"] *= -1
        else:
            walker["at"] = ahead
        return [walker["at"]]

    trip = drive(LevelPose(), LevelPose(8 + 0j), posts)
    assert trip.arrived and trip.least_m > RADIUS_M - 0.05 and trip.seconds < 25


def test_it_looks_before_it_goes_back_over_ground_that_it_saw_long_ago():
    navigator = Navigator(LIMITS)
    there = drive(LevelPose(), LevelPose(6 + 0j), standing(), navigator)
    back = drive(there.X_MB, LevelPose(), standing(4.6), navigator, from_s=30)
    assert back.arrived and back.least_m > RADIUS_M - 0.05


@pytest.mark.parametrize("speed_m_s", [0.3, 0.4, 0.55, 0.7, 0.9])
def test_it_is_wary_of_someone_who_has_left_its_view(speed_m_s):
    """They walk out of view, turn round there, and come back across the way at a slant."""
    walked = [0.0]

    def place(walked_m):
        return 3 + min(walked_m, 4.4 - walked_m) * cmath.rect(1, -2.2)

    def posts(_, base):
        ahead_m = walked[0] + speed_m_s * STEP_S
        if abs(place(ahead_m) - base) >= min(abs(place(walked[0]) - base), 0.95):
            walked[0] = ahead_m  # They stop rather than walk into its side.
        return [place(walked[0])]

    trip = drive(LevelPose(), LevelPose(9 + 0j), posts)
    assert trip.arrived and trip.least_m > RADIUS_M - 0.05


def test_it_stays_wary_where_someone_was_seen_walking():
    seconds = []
    for posts in (standing(), lambda t, _: [4 + 1j * (t / 2 - 1)] if t < 8 else []):
        navigator = Navigator(LIMITS)
        there = drive(LevelPose(), LevelPose(8 + 0j), posts, navigator)
        seconds.append(drive(there.X_MB, LevelPose(), standing(), navigator, from_s=100).seconds)
    assert seconds[1] > seconds[0] + 4


def test_it_goes_on_to_a_goal_that_has_come_free():
    navigator, goal = Navigator(LIMITS), LevelPose(3 + 0j)
    navigator.set_known("crate", LevelPose(3.55 + 0j), (0.4, 2.0))
    here = drive(LevelPose(), goal, standing(), navigator).X_MB
    navigator.set_known("crate", LevelPose(9 + 0j), (0.4, 2.0))
    later = navigator.step(20 * 10**9, here, np.zeros(3), goal, RADIUS_M)
    assert 0.2 < abs(here.xy - 3) < 0.5 and later.short_m < 0.05


def test_it_does_not_drive_on_a_camera_that_gives_no_depth():
    navigator, here = Navigator(LIMITS), LevelPose()
    for now_ns in range(0, 10**9, 2 * 10**8):
        scan = scan_of(now_ns, here, [], np.random.default_rng(0))
        navigator.observe(replace(scan, free_m=0 * scan.free_m), here)
    guidance = navigator.step(now_ns, here, np.zeros(3), LevelPose(5 + 0j), RADIUS_M)
    assert guidance.blocked and not guidance.twist.any()


def test_it_says_how_far_short_of_a_taken_goal_it_will_stop():
    navigator, here = Navigator(LIMITS), LevelPose()
    navigator.observe(scan_of(0, here, [4.0], np.random.default_rng(0)), here)
    assert 0.7 < navigator.step(0, here, np.zeros(3), LevelPose(4 + 0j), RADIUS_M).short_m < 1.2


def test_it_waits_when_shut_in_and_goes_once_the_way_is_open():
    ring = 1.8 * np.exp(1j * np.linspace(0, math.tau, 20))
    goal = LevelPose(5 + 0j)
    shut = drive(LevelPose(), goal, standing(*ring), seconds=30)
    assert not shut.arrived and shut.least_m > RADIUS_M - 0.05
    trip = drive(LevelPose(), goal, lambda t, _: ring if t < 12 else ring[3:-3])
    assert trip.arrived and trip.least_m > RADIUS_M - 0.05


def test_it_leaves_a_tight_start_and_stops_short_of_a_taken_goal():
    trip = drive(LevelPose(), LevelPose(-4 + 0j, 0, math.pi), standing(0.75, -4.1))
    assert trip.arrived and trip.least_m > 0.45 and abs(trip.X_MB.xy + 4) < 1.1


def test_it_goes_round_a_known_rectangle_that_no_scan_shows():
    navigator, track = Navigator(LIMITS), []
    navigator.set_known("wall", LevelPose(2 + 0j, 0, math.pi / 2), (3.0, 0.4))
    trip = drive(
        LevelPose(), LevelPose(4 + 0j), lambda _, base: track.append(base) or [], navigator
    )
    outside = np.maximum(np.abs([np.real(track) - 2, np.imag(track)]).T - (0.2, 1.5), 0)
    assert trip.arrived and np.hypot(*outside.T).min() > RADIUS_M


@pytest.mark.parametrize("seed", range(20))
def test_a_plan_keeps_its_radius(seed):
    rng = np.random.default_rng(seed)
    obstacles = np.round(rng.uniform(1, 9, 25) + 1j * rng.uniform(-3, 3, 25), 1)
    path = plan(obstacles, 0j, 10 + 0j, RADIUS_M)
    assert abs(path[0]) < 1e-9 and abs(path[-1] - 10) < 1e-9
    assert clearances(path, obstacles).min() > RADIUS_M - 0.03


def test_a_plan_does_not_depend_on_where_its_arrays_lie_in_memory():
    rng, kept = np.random.default_rng(0), []
    obstacles = rng.uniform(-6, 6, 60) + 1j * rng.uniform(-6, 6, 60)
    for _ in range(20):
        kept += np.empty(rng.integers(1, 5000), np.uint8), _Grid(obstacles, -4 + 0j, 4 + 1j)
    assert len({grid.room.tobytes() for grid in kept[1::2]}) == 1
