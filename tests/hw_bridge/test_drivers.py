"""The drivers against the emulators, over loopback."""

import socket
import struct
import time
from contextlib import closing

import cv2
import numpy as np
import pytest

from twinyard.core.errors import DeviceError
from twinyard.core.messages import Frame, GripperCommand, GripperState, JointState, JointTarget
from twinyard.hw_bridge.camera.emulator import MjpegEmulator
from twinyard.hw_bridge.camera.resampling import Resampler
from twinyard.hw_bridge.driver_rig import bring_up
from twinyard.hw_bridge.motoros import stream
from twinyard.hw_bridge.motoros.emulator import ArmEmulator
from twinyard.hw_bridge.motoros.io_emulator import GripperEmulator
from twinyard.hw_bridge.rig_file import DRIVERS

HOME = np.array([0.5, -1.0])
STAMPS = {"captured_ns": 0, "delivered_ns": 0}


def driver_for(entry, **changes):
    return closing(DRIVERS[entry["driver"]](**entry | changes).build())


def serve_arm(bench, **options):
    def reading(emulator):
        position = emulator.command(bench.clock()).position_rad if emulator else HOME
        return JointState(position_rad=position, **STAMPS)

    return bench.serve(ArmEmulator, "arm", reading, **options)


def take_control(driver):
    bring_up(driver)
    driver.check_ready()
    driver.arm()


def swing(driver, periods=25, during=lambda k: None, start=HOME):
    """A smooth move of 0.1 rad, in real time."""
    start_ns = time.monotonic_ns()
    for k in range(1, periods + 1):
        stamp_ns = start_ns + (k - 1) * 20_000_000
        time.sleep(max(0, stamp_ns - time.monotonic_ns()) / 1e9)
        phase = np.pi * k / periods
        speed = 0.05 * np.sin(phase) * np.pi / (0.02 * periods)
        position = start + 0.05 * (1 - np.cos(phase))
        point = JointTarget(position_rad=position, velocity_rad_s=np.full(2, speed), expires_ns=0)
        driver.write(point, stamp_ns)
        during(k)


def controls(bench):
    frames = bench.received("arm.motion")
    return [struct.unpack_from("<i", f, 24)[0] for f in frames if f[4:6] == b"\xd1\x07"]


@pytest.mark.parametrize(("order", "delay_s"), [("little", 0), ("big", 0), ("little", 0.03)])
def test_a_stream_plays_to_its_end_and_then_control_is_given_up(bench, order, delay_s):
    bench.network.delay_s = bench.network.jitter_s = delay_s
    emulator, entry = serve_arm(bench, byte_order=order)
    with driver_for(entry) as driver:
        take_control(driver)
        swing(driver)
    assert driver.fault is None
    assert emulator.model.commanded == pytest.approx(HOME + 0.1, abs=1e-6)
    assert not emulator.model.job_running
    assert driver.commands_sent == emulator.report()["commands_received"]


def test_joint_offsets_apply_both_ways(bench):
    emulator, entry = serve_arm(bench)
    with driver_for(entry, calibration={"joint_offsets_deg": [0, 90]}) as driver:
        take_control(driver)
        start = driver.read()[-1].position_rad
        swing(driver, start=start)
    assert start == pytest.approx([0.5, np.pi / 2 - 1])
    assert emulator.model.commanded == pytest.approx(HOME + 0.1, abs=1e-6)


def test_a_busy_point_is_sent_again(bench, monkeypatch):
    emulator, entry = serve_arm(bench)
    accept, refusals = emulator.model.point, iter([False] + [True, True, False] * 100)
    monkeypatch.setattr(
        emulator.model, "point", lambda *p: (1, 0) if next(refusals) else accept(*p)
    )
    with driver_for(entry) as driver:
        take_control(driver)
        swing(driver)
    points = [frame for frame in bench.received("arm.motion") if frame[4] == 14]
    assert points[1] == points[2] == points[3] != points[4]
    assert emulator.model.commanded == pytest.approx(HOME + 0.1, abs=1e-6)


def test_a_long_stream_begins_anew_while_the_arm_rests(bench, monkeypatch):
    monkeypatch.setattr(stream, "RESTART_AFTER_MS", 700)
    emulator, entry = serve_arm(bench)
    with driver_for(entry) as driver:
        take_control(driver)
        swing(driver)
        for _ in range(25):
            rest = JointTarget(position_rad=HOME + 0.1, velocity_rad_s=np.zeros(2), expires_ns=0)
            driver.write(rest, time.monotonic_ns())
            time.sleep(0.02)
        swing(driver, start=HOME + 0.1)
    assert driver.fault is None and 200102 in controls(bench)
    assert emulator.model.commanded == pytest.approx(HOME + 0.2, abs=1e-6)


@pytest.mark.parametrize(
    ("action", "cause"),
    [("alarm", "alarm 4315"), ("estop", "e-stop"), ("hold", "hold"), ("teach", "play mode")],
)
def test_arming_is_refused_and_clears_nothing(bench, action, cause):
    emulator, entry = serve_arm(bench)
    emulator.actions[action]()
    with driver_for(entry) as driver, pytest.raises(DeviceError, match=cause):
        take_control(driver)
    assert set(controls(bench)) <= {200101}
    assert emulator.model.alarm == (4315 if action == "alarm" else 0)
    assert not emulator.model.servos_on


def test_motion_that_a_lost_client_left_queued_is_not_set_off(bench):
    emulator, entry = serve_arm(bench)
    emulator.model.control(200121)
    emulator.model.queue.append((4, np.full(2, 0.001)))
    with driver_for(entry) as driver:
        with pytest.raises(DeviceError, match="left in its queue"):
            take_control(driver)
        assert driver.round_trips_s() == {"motion": []}
    assert len(emulator.model.queue) == 1


@pytest.mark.parametrize("link", ["arm.state", "arm.motion"])
def test_after_garbage_the_fault_is_reported_and_points_still_go(bench, link):
    emulator, entry = serve_arm(bench)
    with driver_for(entry) as driver:
        take_control(driver)
        swing(driver, during=lambda k: k == 10 and bench.call(bench.network.garble, link))
        assert "garbage on the link" in driver.fault
    assert emulator.model.commanded == pytest.approx(HOME + 0.1, abs=1e-3)


def test_a_cable_that_is_put_back_moves_nothing(bench):
    emulator, entry = serve_arm(bench)
    steps = {10: bench.network.cut, 50: bench.network.mend}
    with driver_for(entry) as driver:
        take_control(driver)
        swing(driver, 70, lambda k: k in steps and bench.call(steps[k], "arm.motion"))
    assert "does not answer" in driver.fault
    assert emulator.model.commanded[0] < 0.51


@pytest.mark.parametrize("action", ["estop", "hold", "alarm"])
def test_once_the_controller_interrupts_nothing_restarts_it(bench, action):
    emulator, entry = serve_arm(bench)
    steps = {10: emulator.actions[action], 20: emulator.actions["reset"]}
    with driver_for(entry) as driver:
        take_control(driver)
        swing(driver, during=lambda k: k in steps and steps[k]())
    assert action.replace("es", "e-s") in driver.fault
    assert controls(bench).count(200121) == 1
    assert emulator.model.commanded[0] < 0.55


def test_the_wrong_byte_order_and_a_closed_port_are_named(bench):
    _, entry = serve_arm(bench, byte_order="big")
    with (
        driver_for(entry, byte_order="little") as d,
        pytest.raises(DeviceError, match="byte_order"),
    ):
        bring_up(d)
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        port = unused.getsockname()[1]
        with driver_for(entry, state_port=port) as d, pytest.raises(DeviceError, match=f":{port}"):
            bring_up(d)


def test_the_gripper_is_written_only_when_asked_to_change(bench, eventually):
    def reading(emulator):
        gripped = emulator is not None and emulator.command(0).close
        return GripperState(gripped=gripped, overloaded=False, **STAMPS)

    emulator, entry = bench.serve(GripperEmulator, "gripper", reading)
    for _ in range(2):  # The second client finds the jaws closed.
        with driver_for(entry) as driver:
            bring_up(driver)
            driver.write(GripperCommand(close=True, expires_ns=0), 0)
            eventually(lambda: any(state.gripped for state in driver.read()))
    assert emulator.report() == {"commands_received": 1}
    assert emulator.command(0).close


def serve_camera(bench):
    """Red frames whose blue level counts them."""
    shown = []

    def reading(emulator):
        shown.append(4 * len(shown) % 256)
        return Frame(rgb=np.full((48, 64, 3), (200, 30, shown[-1]), np.uint8), **STAMPS)

    return *bench.serve(MjpegEmulator, "camera", reading), shown


def test_a_camera_gives_its_newest_frame_and_only_while_watched(bench, eventually):
    _, entry, shown = serve_camera(bench)
    with driver_for(entry, calibration={"latency_s": 0.06}) as driver:
        bring_up(driver)
        time.sleep(0.2)
        assert driver.read() == []
        driver.watched = True
        time.sleep(0.3)
        (frame,), newest = driver.read(), shown[-1]
    assert frame.rgb[24, 32] == pytest.approx([200, 30, newest], abs=14)
    assert frame.delivered_ns - frame.captured_ns == 60_000_000


def test_a_frozen_camera_gives_no_frames(bench):
    emulator, entry, _ = serve_camera(bench)
    with driver_for(entry) as driver:
        driver.watched = True
        emulator.actions["freeze"]()
        bring_up(driver)
        driver.read()
        time.sleep(0.3)
        assert driver.read() == [] and driver.fault is None


def test_a_camera_of_another_size_is_refused(bench):
    _, entry, _ = serve_camera(bench)
    with driver_for(entry, width_px=640) as driver, pytest.raises(DeviceError, match="64 x 48"):
        bring_up(driver)


def test_undistortion_looks_where_opencv_projects():
    lens = {"focal_px": [500, 510], "center_px": [330, 230], "distortion": [-0.2, 0.05, 0, 0.01, 0]}
    calibration = {"lens": lens | {"ideal_focal_px": 640}}
    settings = DRIVERS["opencv"](driver="opencv", source=0, calibration=calibration)
    real = settings.measured_lens
    columns, rows = Resampler(real, settings.ideal_lens(real)).maps
    ray = np.array([[(600 - 319.5) / 640, (50 - 239.5) / 640, 1.0]])
    K = np.array([[500.0, 0, 330], [0, 510, 230], [0, 0, 1]])
    pixel, _ = cv2.projectPoints(ray, np.zeros(3), np.zeros(3), K, np.array(lens["distortion"]))
    assert (columns[50, 600], rows[50, 600]) == pytest.approx(pixel.ravel(), abs=1e-3)
