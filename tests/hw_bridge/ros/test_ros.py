"""The rosbridge drivers, through roslibpy, against the emulated server."""

import base64
import copy
import json
import math
import random
import time

import numpy as np
import pytest
from websockets.sync.client import connect

from twinyard.core.errors import DeviceError
from twinyard.core.lens import Lens
from twinyard.core.messages import (
    BaseVelocity,
    Frame,
    ImuReading,
    MagnetCommand,
    MagnetState,
    Odometry,
)
from twinyard.hw_bridge.driver_rig import bring_up
from twinyard.hw_bridge.ros import link, messages
from twinyard.hw_bridge.ros.emulator import (
    RosBaseEmulator,
    RosCameraEmulator,
    RosImuEmulator,
    RosMagnetEmulator,
)

GO = BaseVelocity(forward_m_s=0.3, left_m_s=-0.1, turn_rad_s=0.2, expires_ns=0)


def serve_base(bench, **options):
    def reading(emulator):
        return Odometry(
            position_m=np.array([1.0, -2.0]),
            yaw_rad=2.5,
            velocity_m_s=np.array([0.01, -0.02]),
            turn_rad_s=0.03,
            **bench.stamps(),
        )

    return bench.serve(RosBaseEmulator, "base", reading, **options)


def speeds(bench, emulator):
    command = emulator.command(bench.clock())
    return command.forward_m_s, command.left_m_s, command.turn_rad_s


@pytest.mark.parametrize("ros", ["1", "2"])
def test_a_base_is_read_and_driven_and_left_at_rest(bench, ros):
    emulator, entry = serve_base(bench, ros=ros)
    driver = bench.armed(entry)
    seen = driver.read()[-1]
    values = [*seen.position_m, seen.yaw_rad, *seen.velocity_m_s, seen.turn_rad_s]
    assert values == pytest.approx([1, -2, 2.5, 0.01, -0.02, 0.03])
    time.sleep(0.15)
    assert emulator.report()["commands_received"] == 0  # Not even a zero, until it is commanded.
    bench.keep_sending(driver, GO, lambda: speeds(bench, emulator) == (0.3, -0.1, 0.2))
    driver.close()
    assert speeds(bench, emulator) == (0, 0, 0) and driver.fault is None
    assert emulator.report() == {"commands_received": driver.commands_sent, "watchdog_stops": 0}


@pytest.mark.parametrize(
    ("cause", "fault"),
    [("estop", "e-stop"), ("stall", "stalled"), ("garbage", "lost the link"), ("silence", None)],
)
def test_a_moving_base_ends_at_rest(bench, eventually, cause, fault):
    emulator, entry = serve_base(bench)
    driver = bench.armed(entry)
    bench.keep_sending(driver, GO, lambda: any(speeds(bench, emulator)))
    if cause == "estop":
        bench.call(emulator.actions["estop"])
    elif cause == "stall":
        driver.write(GO, time.monotonic_ns() - 10**9)
    elif cause == "garbage":
        bench.call(bench.network.garble, "base")
    if fault:
        bench.keep_sending(driver, GO, lambda: driver.fault)
        assert fault in driver.fault
        bench.call(emulator.actions["reset"])
        bench.keep_sending(driver, GO, lambda: not any(speeds(bench, emulator)))
    eventually(lambda: not any(speeds(bench, emulator)))
    assert emulator.report()["watchdog_stops"] == (cause == "garbage")


def test_a_pressed_e_stop_or_a_wrong_topic_is_named(bench, monkeypatch):
    emulator, entry = serve_base(bench)
    bench.call(emulator.actions["estop"])
    with pytest.raises(DeviceError, match="e-stop is pressed"):
        bench.armed(entry)
    monkeypatch.setattr(link, "FIRST_MESSAGE_S", 0.2)
    with pytest.raises(DeviceError, match="answers, but nothing comes on /odom"):
        bench.armed(entry, odometry_topic="/odom")


def test_readings_that_were_held_up_show_their_true_age(bench, eventually):
    driver = bench.armed(serve_base(bench)[1])
    bench.network.delay_s = 0.3
    eventually(lambda: any(each.delivered_ns - each.captured_ns > 0.25e9 for each in driver.read()))


def test_an_imu_is_turned_into_the_bodys_axes(bench):
    def reading(emulator):
        values = {"turn_rad_s": np.array([1.0, 0, 0]), "acceleration_m_s2": np.array([0, 0, -9.8])}
        return ImuReading(**values, **bench.stamps())

    entry = bench.serve(RosImuEmulator, "imu", reading)[1]
    seen = bench.armed(entry, mount_rpy_deg=[180, 0, 90]).read()[-1]
    assert [*seen.turn_rad_s, *seen.acceleration_m_s2] == pytest.approx([0, 1, 0, 0, 0, 9.8])


def test_a_magnet_with_no_feedback_is_never_switched_off_unless_we_switched_it_on(bench):
    def reading(emulator):
        return MagnetState(on=emulator.command(0).on if emulator else True, **bench.stamps())

    emulator, entry = bench.serve(RosMagnetEmulator, "magnet", reading)
    assert bench.armed(entry).read()[-1].on
    driver = bench.armed(entry, state_topic=None)
    off, on = (MagnetCommand(on=each, expires_ns=0) for each in (False, True))
    driver.write(off, 0)
    time.sleep(0.2)
    assert emulator.report() == {"commands_received": 0, "on": True}
    driver.write(on, 0)
    bench.keep_sending(driver, off, lambda: not emulator.report()["on"])
    driver.write(on, 0)
    driver.close()
    assert emulator.report() == {"commands_received": driver.commands_sent, "on": True}


def serve_camera(bench, **options):
    """A red square at 1.234 m, whose middle is 0.1 of its distance to the right."""
    rgb, depth_m = np.full((48, 64, 3), 40, np.uint8), np.zeros((48, 64), np.float32)
    rgb[16:32, 32:48], depth_m[16:32, 32:48] = (200, 30, 30), 1.234
    bench.lens = Lens(width=64, height=48, fx=80, fy=80, cx=31.5, cy=23.5)
    frame = lambda _: Frame(rgb=rgb, depth_m=depth_m, **bench.stamps())  # noqa: E731
    return *bench.serve(RosCameraEmulator, "camera", frame, **options), rgb, depth_m


def next_frame(driver):
    driver.watched, frames = True, []
    assert driver._wait_for(lambda: frames.extend(driver.read()) or frames, 3)
    return frames[-1]


@pytest.mark.parametrize(("ros", "compressed"), [("1", False), ("2", True)])
def test_colour_and_depth_arrive_together_until_the_camera_freezes(bench, ros, compressed):
    emulator, entry, rgb, depth_m = serve_camera(bench, ros=ros)
    topics = {"color_topic": entry["color_topic"].removesuffix("/compressed")}
    if compressed:
        topics = {"depth_topic": entry["depth_topic"] + "/compressedDepth"}
    driver = bench.armed(entry, **topics)
    assert not driver.read()
    frame = next_frame(driver)
    assert np.abs(frame.rgb.astype(int) - rgb).mean() <= (2 if compressed else 0)
    assert frame.depth_m.dtype == np.float32 and frame.depth_m == pytest.approx(depth_m)
    bench.call(emulator.actions["freeze"])
    time.sleep(0.2)
    driver.read()
    time.sleep(0.15)
    assert not driver.read() and driver.fault is None


def test_frames_are_resampled_from_the_reported_lens_to_the_assumed_one(bench):
    assumed = Lens(width=40, height=30, fx=60, fy=60, cx=17, cy=12)
    driver = bench.driver(serve_camera(bench)[1]).settings.assuming(assumed).build()
    try:
        bring_up(driver)
        frame = next_frame(driver)
    finally:
        driver.close()
    rows, columns = np.nonzero(frame.depth_m)
    assert (columns.mean(), rows.mean()) == pytest.approx((17 + 6, 12), abs=0.5)
    assert set(frame.depth_m.ravel().round(3).tolist()) == {0, np.float32(1.234)}


def test_images_as_other_drivers_lay_them_out():
    def image(encoding, data, step, big=0):
        layout = {"encoding": encoding, "is_bigendian": big, "step": step}
        return {"height": 1, "width": 2, **layout, "data": base64.b64encode(data).decode()}

    padded = image("bgr8", bytes([1, 2, 3, 4, 5, 6, 0, 0]), 8)
    assert messages.colour(padded).tolist() == [[[3, 2, 1], [6, 5, 4]]]
    assert messages.depth_m(image("16UC1", b"\x03\xe8\0\0", 4, big=1)).tolist() == [[1, 0]]
    floats = np.array([math.nan, 2.5], "<f4").tobytes()
    assert messages.depth_m(image("32FC1", floats, 8)).tolist() == [[0, 2.5]]


def damaged(message, draws):
    """With one field, at any depth, missing or replaced."""
    message = node = copy.deepcopy(message)
    while True:
        key = draws.choice(list(node) if isinstance(node, dict) else range(len(node)))
        if not isinstance(node[key], dict | list) or not node[key] or draws.random() < 0.2:
            break
        node = node[key]
    junk = [None, "", "AAAA", -1, 0, 10**400, math.inf, math.nan, [], [300], {}, True]
    node[key] = draws.choice(junk)
    if draws.random() < 0.2:
        del node[key]
    return message


def first_message(entry, topic):
    with connect(f"ws://{entry['host']}:{entry['port']}", proxy=None) as client:
        client.send(json.dumps({"op": "subscribe", "topic": topic}))
        return json.loads(client.recv(5))["msg"]


def test_a_damaged_message_is_refused_or_gives_finite_values(bench):
    entry, draws = serve_camera(bench)[1], random.Random(0)
    base = serve_base(bench)[1]

    def odometry(message):
        driver = bench.driver(base)
        driver._take_odometry(message)
        return [np.r_[x.position_m, x.yaw_rad, x.velocity_m_s, x.turn_rad_s] for x in driver.read()]

    for topic, read in (
        (entry["color_topic"], messages.colour),
        (entry["color_topic"].removesuffix("/compressed"), messages.colour),
        (entry["depth_topic"], messages.depth_m),
        (entry["depth_topic"] + "/compressedDepth", messages.depth_m),
        (entry["info_topic"], lambda message: messages.lens(message).matrix),
        (base["odometry_topic"], odometry),
    ):
        good, refused = first_message(entry, topic), 0  # Any port serves every topic.
        for _ in range(200):
            try:
                with link.reading(topic):
                    assert np.isfinite(read(damaged(good, draws))).all()
            except DeviceError:
                refused += 1
        assert refused > 20


def test_no_bad_order_moves_the_emulated_base_or_ends_its_server(bench):
    emulator, entry = serve_base(bench)
    twists = [{"linear": {"x": x}} for x in ("1", None, math.nan, 1e400, [1], True)] + [[], "x"]
    orders = [{"op": "publish", "topic": entry["command_topic"], "msg": each} for each in twists]
    orders += [{"op": "subscribe", "topic": entry["odometry_topic"], "throttle_rate": 10**400}]
    with connect(f"ws://{entry['host']}:{entry['port']}", proxy=None) as client:
        for text in [*map(json.dumps, orders), "", "[]", "{", "[" * 5000, '{"op": 1, "topic": {}}']:
            client.send(text)
            assert json.loads(client.recv(5))["level"] == "error"
    assert emulator.report()["commands_received"] == 0 and not any(speeds(bench, emulator))
