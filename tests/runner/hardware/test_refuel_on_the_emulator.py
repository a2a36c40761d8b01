"""The whole way of a real cell: teach by jogging, then arm, then replay the recording."""

import json
import time
from contextlib import closing

import numpy as np
import pytest

from twinyard.assets.refuel.gripper import ARM
from twinyard.core.pose import pose
from twinyard.core.taught_folder import load_taught
from twinyard.hw_bridge.driver_rig import bring_up
from twinyard.hw_bridge.rig_file import load_rig
from twinyard.runner.hardware.teach import teach
from twinyard.scenarios.loader import load

pytestmark = pytest.mark.slow

AS_DRAWN = "{sideways_mm: [0, 0], along_mm: 0, tilt_deg: [0, 0], roll_deg: 0}"


class Operator:
    """Has the pendant, and knows by eye where each waypoint is."""

    def __init__(self, emulator, encoders):
        self._emulator, self._encoders = emulator, encoders
        self._goals = load_taught(load_rig(emulator.rig).taught).joints_rad

    def arrive(self, waypoint, problem):
        goal = self._goals[waypoint.name]
        if problem is None:
            for q in self._approach(waypoint.name, goal):
                self._jog(q)
            if waypoint.name == "nozzle_grasped":
                self._emulator.act("gripper close")
                time.sleep(1.0)

    def _approach(self, name, goal):
        """Parts are entered and left in straight lines, which short jogs come close to."""
        X_WG = ARM.forward(goal)
        if name == "nozzle_grasped":
            towards = X_WG[:3, 3] - ARM.forward(self._goals["home"])[:3, 3]
            axis = max(np.vstack([X_WG[:3, :3].T, -X_WG[:3, :3].T]), key=lambda a: a @ towards)
            return [ARM.inverse(pose(-back * axis) @ X_WG, goal) for back in (0.06, 0.03, 0)]
        if name == "adapter_seated":
            return [ARM.inverse(pose((0, 0, -down)) @ X_WG, goal) for down in (0.06, 0.03, 0)]
        if name == "adapter_search":
            lifted = self._goals["nozzle_lifted"]
            X_WL = ARM.forward(lifted)
            return [ARM.inverse(pose(-0.1 * X_WL[:3, 3] * (1, 1, 0)) @ X_WL, lifted), goal]
        return [goal]

    def _jog(self, q):
        def there():
            return any(np.abs(s.position_rad - q).max() < 1e-4 for s in self._encoders.read())

        self._emulator.act("arm jog " + " ".join(map(str, np.degrees(q))))
        self._emulator.wait_until(there)


def test_a_cell_taught_by_jogging_locks_with_its_parts_elsewhere(emulate, twinyard, tmp_path):
    nominal = [f"world.nozzle={AS_DRAWN}", f"world.adapter={AS_DRAWN}", "world.light_level=1"]
    cell = emulate("refuel", "--seed", 4, *(word for key in nominal for word in ("--set", key)))
    with closing(load_rig(cell.rig).devices["arm"].build()) as encoders:
        bring_up(encoders)
        teach(load("refuel"), cell.rig, Operator(cell, encoders).arrive, tmp_path / "taught")
    taught = cell.finish()
    assert taught["commands_received"] == 0
    assert (taught["metrics"]["locked"], taught["metrics"]["collisions"]) == (True, 0)

    cell = emulate("refuel", "--seed", 4)
    options = "--arm", "--set", "taught.folder=taught", "--out", "run", "--json"
    done = twinyard("run", "refuel", "--hardware", cell.rig, *options)
    summary, truth = json.loads(done.stdout), cell.finish()
    assert (done.returncode, summary["ending"]) == (0, "finished"), summary["reason"]
    assert summary["requirements"]["locked"]["status"] == "not measurable"
    assert (truth["metrics"]["locked"], truth["metrics"]["collisions"]) == (True, 0)
    assert twinyard("replay", "run").returncode == 0
