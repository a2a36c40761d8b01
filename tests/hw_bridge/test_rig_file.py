import pytest

from twinyard.core.errors import InputError
from twinyard.hw_bridge.rig_file import EXAMPLES, load_rig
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
