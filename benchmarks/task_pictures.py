"""Remakes the pictures of the robots' pages in docs/images, from real runs."""

from pathlib import Path

import cv2
import numpy as np

from twinyard.core.images import write_image
from twinyard.runner.overview import Overview
from twinyard.runner.run import Run
from twinyard.scenarios.loader import load
from twinyard.scenarios.presentation import Viewpoint

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"
DAYLIGHT = ["world.light_level=1.3", "world.light_azimuth_deg=-130", "world.light_elevation_deg=40"]


def seen_from(world, eye, target):
    view = Overview(Viewpoint(eye=tuple(eye), target=tuple(target), field_deg=42.0), 640, 480)
    return view.draw(world.scene, world.node_poses())


def run_until(run, state, seconds, camera=None):
    """Steps to that long into a state; returns the camera's next frame with its overlay."""
    episode, frame, since_ns = run.episode, None, None
    presentation = episode.task.presentation()
    while True:
        tick = episode.step()
        if since_ns is None and tick.decision.state == state:
            since_ns = tick.now_ns
        frame = tick.inbox.get(camera, [frame])[-1]
        results = [m for stage in presentation.stage_cameras for m in tick.inbox.get(stage, ())]
        if since_ns is not None and tick.now_ns - since_ns >= seconds * 1e9:
            if camera is None:
                return None
            if results:
                return cv2.resize(presentation.annotated(frame.rgb, results), (640, 480))


def refuel():
    with Run(load("refuel", DAYLIGHT), 9) as run:
        world = run.episode.parts.truth.world
        panels = [run_until(run, "servo_nozzle", 1.2, "forward_camera")]
        panels.append(run_until(run, "servo_adapter", 1.3, "up_camera"))
        run_until(run, "coupled", 0)
        return [*panels, seen_from(world, (-0.6, -2.5, 1.45), (0.85, 0.1, 1.25))]


def payload():
    with Run(load("payload", DAYLIGHT), 2) as run:
        world = run.episode.parts.truth.world
        panels = [run_until(run, "approach", 0.8, "down_camera")]
        panels.append(run_until(run, "hover", 4, "down_camera"))
        at = world.pose_of("payload")[:3, 3]
        return [*panels, seen_from(world, at + np.array([-2.2, -3, 2.6]), at - (0, 0, 0.45))]


def bricks():
    overrides = ["controller.pattern=R G R / G G", "world.piles.distance_m=3"]
    with Run(load("bricks", overrides), 1) as run:
        world = run.episode.parts.truth.world
        panels = [run_until(run, "align", 0, "wrist_camera")]
        for _ in range(3):
            run_until(run, "check", 0)
            run_until(run, "carry", 0)
        panels.append(run_until(run, "place", 0, "wrist_camera"))
        run_until(run, "place", 1.6)
        return [*panels, seen_from(world, (2.4, 1.7, 1.7), (0.4, -0.45, 0.45))]


def homing():
    with Run(load("homing", ["world.light_level=1.3"]), 1) as run:
        world, panels = run.episode.parts.truth.world, []
        run_until(run, "turn", 0)
        for state, seconds in (("approach", 1.0), ("arrived", 0)):
            view = cv2.resize(run_until(run, state, seconds, "front_camera"), (640, 360))
            panels.append(cv2.copyMakeBorder(view, 60, 60, 0, 0, cv2.BORDER_CONSTANT))
        return [*panels, seen_from(world, (6.3, -2.0, 14.0), (6.3, 3.9, 0.5))]


def dock():
    with Run(load("dock", [*DAYLIGHT, "world.other_robots=1", "world.light_level=1"]), 3) as run:
        world = run.episode.parts.truth.world
        panels = [run_until(run, "approach", 0.6, "down_camera")]
        outside = seen_from(world, (-3.6, -1.9, 2.0), (-0.6, 0.4, 0.55))
        return [*panels, run_until(run, "confirm", 0.1, "down_camera"), outside]


if __name__ == "__main__":
    for make in (refuel, payload, bricks, homing, dock):
        strip = cv2.resize(np.hstack(make()), (1500, 375), interpolation=cv2.INTER_AREA)
        write_image(IMAGES / f"{make.__name__}.jpg", strip)
