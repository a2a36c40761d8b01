from pathlib import Path

import pybullet_data
import pytest

from twinyard.core.errors import InputError
from twinyard.runner.run import run
from twinyard.scenarios.loader import load

IIWA = f"cell.arm.urdf={Path(pybullet_data.getDataPath(), 'kuka_iiwa', 'model.urdf')}"


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["cell.tool.mass_kg=26"], "overload: the tool has 26 kg; the arm is rated for 25"),
        ([IIWA, "cell.tool.mass_kg=60"], r"overload: .* joint 2 must hold"),
        ([IIWA, "cell.part_at_m=[1.5, 0, 0.5]"], r"unreachable: .* 0.9\d m"),
    ],
)
def test_a_job_beyond_the_arm_is_refused_before_anything_moves(overrides, message):
    with pytest.raises(InputError, match=message):
        load("connect", overrides)


@pytest.mark.slow
@pytest.mark.parametrize("arm", ["gp25", "ur5", "iiwa"])
def test_each_arm_brings_the_plug_to_the_socket(arm, tmp_path, request):
    overrides = [IIWA] if arm == "iiwa" else []
    if arm == "ur5":
        overrides = [f"cell.arm.urdf={request.getfixturevalue('shared_data') / 'urdf/ur5.urdf'}"]
    assert run("connect", seed=0, overrides=overrides, out=tmp_path).passed


@pytest.mark.slow
def test_a_part_that_has_moved_out_of_reach_stops_the_arm(tmp_path):
    summary = run("connect", overrides=[IIWA, "world.part.along_mm=290"], out=tmp_path)
    assert summary.reason in ("unreachable", "joint_limit") and summary.metrics["collisions"] == 0


def test_a_short_arm_gets_a_cell_too():
    urdf = Path(pybullet_data.getDataPath(), "xarm", "xarm6_robot.urdf")
    scenario = (template := load("connect", [f"cell.arm.urdf={urdf}"])).draw()
    assert len(template.task.wire(scenario).arms["arm"].joints) == 6
