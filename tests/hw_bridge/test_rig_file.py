import pytest

from twinyard.core.errors import InputError
from twinyard.core.lens import Lens
from twinyard.core.lens_file import ros_text
from twinyard.hw_bridge.rig_file import EXAMPLES, load_rig
from twinyard.hw_bridge.safety.limits import Limits
from twinyard.scenarios.registry import get_task

EXAMPLE = EXAMPLES / "refuel.yaml"


@pytest.fixture
def edited(tmp_path):
    def load(old="", new=""):
        text = EXAMPLE.read_text(encoding="utf-8")
        assert old in text
        (tmp_path / "rig.yaml").write_text(text.replace(old, new, 1), encoding="utf-8")
        return load_rig(tmp_path / "rig.yaml", get_task("refuel").devices)

    return load


def test_the_example_fits_its_task(edited, tmp_path):
    rig = edited()
    assert rig.taught == tmp_path.resolve() / "taught" / "refuel"
    assert rig.devices["arm"].limits.speed_scale == 0.1
    (tmp_path / "dos.yaml").write_text(EXAMPLE.read_text("utf-8"), "utf-8-sig", newline="\r\n")
    assert load_rig(tmp_path / "dos.yaml") == rig


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("    host: 192.0.2.10\n", "", r"rig.yaml:\d+: devices.arm.host: is required"),
        ("driver: motoros\n", "driver: motoross\n", r"rig.yaml:15: .*did you mean motoros\?"),
        ("speed_scale: 0.1", "speed_scale: 10", r"speed_scale: should be less than or equal to 1"),
        ("speed_scale", "speed_scal", "did you mean speed_scale"),
        ("[1.8, 1.8, 2.4]", "[1.8, 1.8, 0.1]", "must be less than that of workspace_max_m"),
        ("speed_scale", "speed_m_s", r"rig.yaml:25: devices.arm.limits.speed_m_s: does nothing"),
        ("hold_after_s", "speed_scale", "does nothing on a device of the kind camera"),
        ("state_port: 50241", "state_port: 50240", "state_port: 50240 is MotoROS's motion port"),
        ("io_port: 50242", "io_port: 50240", "io_port: 50240 is MotoROS's motion port"),
        ("motion_port: 50240", "motion_port: 50241", "state_port and motion_port must differ"),
        ("overload_input: 2", "overload_input: 1", "and overload_input must differ"),
        ("close_output: 1 ", "close_output: 890 ", "belong to MotoROS"),
        ("http://192.0.2.11/stream.mjpg", "film.mp4", "devices.up_camera.source: must be a device"),
        ("up_camera:", "down_camera:", "devices.up_camera: is required"),
        ("version: 1", "version: 2", "newer than this Twinyard"),
    ],
)
def test_a_mistake_is_named(edited, old, new, message):
    with pytest.raises(InputError, match=message):
        edited(old, new)


def test_a_rigs_identity_follows_what_teaching_depends_on(edited):
    identity = edited().identity
    for same in (("50240", "1234"), ("scale: 0.1", "scale: 1"), ("//192", "//me:secret@192")):
        assert edited(*same).identity == identity
    for other in (("cell-1", "cell-2"), ("2.10\n", "2.12\n"), ("[0, 0,", "[1, 0,"), ("640", "320")):
        assert edited(*other).identity != identity


def test_a_cameras_password_is_never_shown(edited):
    camera = edited("//192.0.2.11/stream.mjpg", "//me:secret@192.0.2.11/s?key=1").devices[
        "up_camera"
    ]
    assert camera.shown_source == "http://192.0.2.11/s"


@pytest.mark.parametrize("task", ["refuel", "payload", "bricks", "dock", "homing"])
def test_every_task_has_an_example_that_reaches_no_robot(task):
    rig = load_rig(EXAMPLES / f"{task}.yaml", get_task(task).devices)
    hosts = [getattr(device, "host", "192.0.2.1") for device in rig.devices.values()]
    assert all(host.startswith("192.0.2.") for host in hosts)


@pytest.mark.parametrize(
    ("task", "old", "new", "message"),
    [
        (
            "bricks",
            "bank: standard\n    output: 0",
            "bank: tool\n    output: 2",
            "only the outputs",
        ),
        ("bricks", "topic: /robot/imu/data", "topic: imu data", r"rig.yaml:\d+: devices.imu.topic"),
        ("bricks", "turn_deg_s", "climb_m_s", "does nothing on a device of the kind base"),
        ("dock", "unix:///app", "/app", "must be unix:///PATH"),
        ("dock", "unix:///app/bot_shell.sock", "tcp://robot:70000", "or tcp://HOST:PORT"),
        ("dock", "root@192.0.2.30", "-oProxyCommand=x", r"rig.yaml:\d+: guard.ssh"),
        ("dock", "python: python3", "python: python3;x", "guard.python"),
        (
            "homing",
            "# file: ardrone",
            "file: ardrone",
            r"rig.yaml:\d+: .*front.yaml: cannot be read",
        ),
    ],
)
def test_a_mistake_in_another_rig_is_named(tmp_path, task, old, new, message):
    text = (EXAMPLES / f"{task}.yaml").read_text(encoding="utf-8")
    assert old in text
    (tmp_path / "rig.yaml").write_text(text.replace(old, new, 1), encoding="utf-8")
    with pytest.raises(InputError, match=message):
        load_rig(tmp_path / "rig.yaml")


def test_a_calibration_file_counts_by_its_numbers_and_is_scaled_to_the_frames(edited, tmp_path):
    def calibrated(name, focal):
        lens = Lens(width=1280, height=960, fx=focal, fy=focal, cx=639.5, cy=479.5)
        (tmp_path / name).write_text(ros_text(lens, "camera"))
        return edited("# file: camera.yaml", f"file: {name}")

    rig = calibrated("a.yaml", 1300)
    assert rig.devices["forward_camera"].measured_lens.fx == 650
    assert (
        rig.identity == calibrated("b.yaml", 1300).identity != calibrated("a.yaml", 1310).identity
    )


def test_a_scenario_cannot_loosen_a_drivers_own_default():
    base = load_rig(EXAMPLES / "dock.yaml").devices["base"].enforced_limits()
    limits = base.tightened(Limits(turn_deg_s=500, sideways_m_s=1, acceleration_m_s2=0.5))
    assert (limits.turn_deg_s, limits.sideways_m_s, limits.acceleration_m_s2) == (120, 0, 0.5)
