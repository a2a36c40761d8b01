"""The AR.Drone's codecs, and its drivers against the emulator."""

import io
import json
import math
import re
import shutil
import struct
import subprocess
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pytest

from twinyard.core.errors import DeviceError
from twinyard.core.messages import DroneState, Frame, HoldPosition, Land, TakeOff, TiltTarget
from twinyard.hw_bridge.ardrone import protocol
from twinyard.hw_bridge.ardrone.emulator import DroneEmulator
from twinyard.hw_bridge.ardrone.video import VideoDecoder
from twinyard.hw_bridge.ardrone.video_emulator import VideoEmulator
from twinyard.hw_bridge.driver_rig import bring_up
from twinyard.hw_bridge.rig_file import load_rig
from twinyard.runner.hardware.emulate import EmulatedRig
from twinyard.scenarios.loader import load

BOOTSTRAP = bytes.fromhex("88776655 100c804f 01000000 00000000 ffff0800 a6020000")  # A real one.
TILT = TiltTarget(roll_rad=0.05, pitch_rad=0.1, climb_m_s=0.2, turn_rad_s=-0.5, expires_ns=0)
UP, DOWN, HOVER = TakeOff(expires_ns=0), Land(expires_ns=0), HoldPosition(expires_ns=0)


class Airframe:
    """Is in the air as soon as it is told to be."""

    def __init__(self, bench):
        self._bench, self.phase, self.obeys = bench, "landed", True
        self.emulator, self.entry = bench.serve(DroneEmulator, "drone", self._reading)

    @property
    def command(self):
        return self.emulator.command(self._bench.clock())

    def _reading(self, emulator):
        if emulator and self.obeys:
            landing = isinstance(emulator.command(self._bench.clock()), Land)
            self.phase = "landed" if landing else "flying"
        return DroneState(
            phase=self.phase,
            attitude_rad=np.array([0.1, -0.2, 3.0]),
            height_m=1.234,
            velocity_m_s=np.array([0.5, -0.25, 0.0]),
            charge=0.8,
            **self._bench.stamps(),
        )


@pytest.fixture(scope="session")
def ar_drone():
    """The folder of the npm client, whose tests hold captures of a real drone."""
    script = "require.resolve('ar-drone')"
    found = shutil.which("node") and subprocess.run(["node", "-p", script], capture_output=True)
    if not found or found.returncode:
        pytest.skip("the npm package ar-drone is not on NODE_PATH")
    return Path(found.stdout.decode().strip()).parent


@pytest.fixture
def drone(bench):
    return Airframe(bench)


def sent(bench):
    return b"".join(bench.received("drone.at")).decode()


def airborne(bench, drone, **changes):
    driver = bench.armed(drone.entry, **changes)
    bench.keep_sending(driver, UP, lambda: driver._state.phase == "flying")
    bench.keep_sending(driver, TILT, lambda: isinstance(drone.command, TiltTarget))
    return driver


def test_commands_are_the_developer_guides():
    commands = protocol.pcmd(0, -0.2, 0, 7), protocol.ref(True), protocol.ref(False)
    assert protocol.datagram(5, *commands, protocol.config("a:b", "TRUE")) == (
        b"AT*PCMD=5,1,0,-1102263091,0,1065353216\rAT*REF=6,290718208\rAT*REF=7,290717696\r"
        b'AT*CONFIG=8,"a:b","TRUE"\r'
    )
    with pytest.raises(DeviceError, match="not finite"):
        protocol.pcmd(math.nan, 0, 0, 0)


def test_a_real_bootstrap_packet_has_no_state_yet():
    navdata = protocol.parse_navdata(BOOTSTRAP)
    assert (navdata.sequence, navdata.demo, navdata.status >> 11 & 1) == (1, None, 1)


def test_real_navdata_reads_as_the_npm_client_reads_it(ar_drone):
    path = ar_drone / "test" / "fixtures" / "navdata.bin"
    script = "JSON.stringify(require('ar-drone/lib/navdata/parseNavdata')(fs.readFileSync(process.argv[1])))"  # noqa: E501
    theirs = json.loads(subprocess.check_output(["node", "-p", script, path]))
    ours, demo = protocol.parse_navdata(path.read_bytes()), theirs["demo"]
    assert ours.sequence == theirs["sequenceNumber"]
    assert np.degrees([ours.demo.roll_rad, ours.demo.pitch_rad, ours.demo.yaw_rad]) == (
        pytest.approx([demo["rotation"][axis] for axis in ("roll", "pitch", "yaw")])
    )
    assert (100 * ours.demo.charge, ours.demo.height_m, 1000 * ours.demo.forward_m_s) == (
        pytest.approx((demo["batteryPercentage"], demo["altitudeMeters"], demo["xVelocity"]))
    )


@pytest.mark.parametrize("name", ["pave.bin", "pave-68.bin"])
def test_real_video_decodes(ar_drone, name):
    data, reader = (ar_drone / "test" / "fixtures" / name).read_bytes(), protocol.PaveReader()
    packets = [each for at in range(0, len(data), 997) for each in reader.feed(data[at : at + 997])]
    decoder = VideoDecoder()
    frames = [decoder.decode(packet) for packet in packets]
    first = next(index for index, packet in enumerate(packets) if packet.is_keyframe)
    assert not any(frames[:first]) and all(frames[first:])
    assert (frames[-1].width, frames[-1].height) == (packets[-1].width_px, packets[-1].height_px)


def test_damaged_navdata_is_refused(bench, drone, mutations):
    drone.emulator._demo = True
    good = drone.emulator._packet(drone._reading(None))
    for data in mutations(good, 3000):
        with suppress(DeviceError):
            assert protocol.parse_navdata(data).demo == protocol.parse_navdata(good).demo


def test_bad_datagrams_never_take_off_or_pass_full_scale(bench, drone, mutations):
    drone.obeys, drone.phase, draws = False, "flying", np.random.default_rng(0)
    for data in (draws.bytes(60) + b"\r" for _ in range(500)):
        drone.emulator.obey(data, None)
    assert isinstance(drone.command, Land)
    time.sleep(0.06)
    good = protocol.datagram(1, protocol.ref(True), protocol.pcmd(0.5, -0.5, 0.5, 0.5))
    for data in mutations(good, 2000):
        drone.emulator.obey(data, None)
        if isinstance(command := drone.command, TiltTarget):
            assert max(abs(command.roll_rad), abs(command.pitch_rad)) <= math.radians(12)


def test_an_unarmed_driver_reads_and_sends_nothing_that_flies(bench, drone):
    driver = bench.driver(drone.entry)
    bring_up(driver)
    state = driver.read()[-1]
    driver.close()
    assert (state.phase, state.height_m, state.charge) == ("landed", 1.234, 0.8)
    assert [*state.attitude_rad, *state.velocity_m_s] == pytest.approx(
        [0.1, -0.2, 3, 0.5, -0.25, 0]
    )
    assert set(re.findall(r"AT\*(\w+)", sent(bench))) <= {"CONFIG", "CTRL"}


def test_a_flight_means_the_same_whatever_full_scale_the_drone_had_stored(bench, drone):
    drone.emulator._scales["control:euler_angle_max"] = 0.5
    driver = airborne(bench, drone, limits={"tilt_deg": 8, "climb_m_s": 1.5, "turn_deg_s": 60})
    got = drone.command
    assert (got.roll_rad, got.pitch_rad, got.climb_m_s, got.turn_rad_s) == (
        pytest.approx((0.05, 0.1, 0.2, -0.5), rel=1e-4)
    )
    bits = re.search(r"PCMD=\d+,1,(.*?)\r", sent(bench))[1].split(",")
    shares = struct.unpack("4f", struct.pack("4i", *map(int, bits)))
    assert np.sign(shares).tolist() == [1, -1, 1, 1]  # Right, forward, up, clockwise.
    bench.keep_sending(driver, HOVER, lambda: isinstance(drone.command, HoldPosition))
    bench.keep_sending(driver, DOWN, lambda: driver._state.phase == "landed")
    driver.close()
    numbers = list(map(int, re.findall(r"AT\*\w+=(\d+)", sent(bench))))
    assert numbers == list(range(1, len(numbers) + 1)) and driver.fault is None
    report = drone.emulator.report()
    assert report["emergencies"] == report["trims_in_flight"] == 0
    assert report["commands_received"] == driver.commands_sent


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda drone: drone.emulator.actions["emergency"](), "emergency state"),
        (lambda drone: drone.emulator.actions["battery"]("22"), "battery is low, at 22%"),
        (lambda drone: vars(drone).update(obeys=False, phase="flying"), "in the air"),
    ],
)
def test_arming_is_refused(bench, drone, spoil, reason):
    spoil(drone)
    with pytest.raises(DeviceError, match=reason):
        bench.armed(drone.entry)
    assert "REF" not in sent(bench) and "FTRIM" not in sent(bench)


def test_a_tilt_that_is_not_renewed_becomes_a_hover_and_closing_lands(bench, drone, eventually):
    driver = airborne(bench, drone)
    eventually(lambda: isinstance(drone.command, HoldPosition))
    driver.close()
    assert isinstance(drone.command, Land)


def test_a_drone_that_comes_down_by_itself_is_not_lifted_off_again(bench, drone):
    driver = airborne(bench, drone)
    drone.obeys, drone.phase = False, "landing"
    bench.keep_sending(driver, UP, lambda: isinstance(drone.command, Land))
    assert driver.fault == "it is landing by itself"


def test_a_take_off_that_was_lost_does_not_happen_when_the_link_returns(bench, drone):
    driver = bench.armed(drone.entry)
    bench.network.cut("drone")
    driver.write(UP, time.monotonic_ns())
    time.sleep(0.7)
    bench.network.mend("drone")
    time.sleep(0.15)
    assert isinstance(drone.command, Land) and "290718208" not in sent(bench)


def test_after_a_stall_it_hovers_before_it_lands(bench, drone):
    driver, start_s = airborne(bench, drone), time.monotonic()
    driver.write(TILT, time.monotonic_ns() - 10**9)
    bench.keep_sending(driver, TILT, lambda: isinstance(drone.command, HoldPosition))
    bench.keep_sending(driver, UP, lambda: isinstance(drone.command, Land))
    assert time.monotonic() - start_s > 1 and "stalled" in driver.fault


def test_after_garbage_it_still_listens_and_can_be_landed(bench, drone):
    driver = airborne(bench, drone)
    bench.call(bench.network.garble, "drone.navdata")
    bench.keep_sending(driver, DOWN, lambda: driver._state.phase == "landed")
    assert driver.fault == "its navdata is garbled"


def picture(time_ns):
    rgb = np.full((180, 320, 3), (30, 60, 200), np.uint8)
    rgb[40:100, time_ns // 25_000_000 % 200 :][:, :60] = (220, 40, 20)
    return rgb


@pytest.fixture
def video(bench):
    def reading(emulator):
        stamps = bench.stamps()
        return Frame(rgb=picture(stamps["captured_ns"]), **stamps)

    return bench.serve(VideoEmulator, "camera", reading)


def test_video_keeps_its_colours_and_ends_on_garbage(bench, video, eventually):
    driver, frames = bench.armed(video[1]), []
    driver.watched = True
    eventually(lambda: frames.extend(driver.read()) or len(frames) > 3)
    assert frames[-1].rgb.shape == (180, 320, 3)
    assert frames[-1].rgb[150, 100].tolist() == pytest.approx([30, 60, 200], abs=3)
    assert (frames[-1].rgb[..., 0] > 125).sum() == pytest.approx(3600, rel=0.05)
    bench.call(bench.network.garble, "camera")
    eventually(lambda: driver.fault == "its video stream is garbled")


def test_damaged_video_gives_frames_or_a_refusal_and_a_lost_frame_waits_for_a_key(bench, mutations):
    class Client:
        stream = b""

        def send(self, data):
            self.stream += data

    emulator, client = VideoEmulator(None), Client()
    emulator._clients.add(client)
    for index in range(17):
        stamp_ns = index * 66_000_000
        emulator.publish(Frame(rgb=picture(stamp_ns), captured_ns=stamp_ns, delivered_ns=0))
    packets, decoder = list(protocol.PaveReader().feed(client.stream)), VideoDecoder()
    shown = [bool(decoder.decode(each)) for each in packets[:3] + packets[4:]]
    assert shown == [True] * 3 + [False] * 11 + [True] * 2
    for data in mutations(client.stream[: 2 * 68 + sum(len(x.h264) for x in packets[:2])], 300):
        with suppress(DeviceError):
            for packet in protocol.PaveReader().feed(data):
                decoder.decode(packet)
    assert decoder.decode(packets[0])


PILOT = """
const drone = require('ar-drone').createClient({ip: process.argv[1]}), seen = {frames: []};
const parser = new (require('ar-drone/lib/video/PaVEParser'))();
drone.getVideoStream().on('data', data => parser.write(data));
parser.on('data', frame => seen.frames.push([frame.frame_type, frame.display_width]));
drone.on('navdata', navdata => seen.demo = navdata.demo);
drone.takeoff(() => {
  drone.front(0.2); drone.left(0.1); drone.clockwise(0.5); drone.up(0.3);
  setTimeout(() => {
    seen.flying = seen.demo;
    drone.stop();
    drone.land(() => { console.log(JSON.stringify(seen)); process.exit(0); });
  }, 2500);
});
"""


@pytest.mark.slow
def test_the_npm_client_flies_the_twin_and_reads_its_navdata_and_video(ar_drone, tmp_path):
    end, truth = threading.Event(), io.StringIO()
    with closing(EmulatedRig(load("homing/approach"), truth_log=truth)) as twin:
        twin.write_rig_file(tmp_path / "rig.yaml")
        host = load_rig(tmp_path / "rig.yaml").devices["drone"].host
        running = threading.Thread(target=twin.run, args=(end,))
        running.start()
        try:
            seen = json.loads(subprocess.check_output(["node", "-e", PILOT, host], timeout=60))
        finally:
            end.set()
            running.join()
        summary = twin.summary()
    flying, path = (
        seen["flying"],
        [json.loads(row)["drone"] for row in truth.getvalue().splitlines()],
    )
    assert flying["controlState"] == "CTRL_FLYING" and flying["xVelocity"] > 100
    assert flying["rotation"]["pitch"] == pytest.approx(-0.2 * 12, abs=1.2)
    assert flying["rotation"]["roll"] == pytest.approx(-0.1 * 12, abs=1.0)
    assert flying["altitudeMeters"] == pytest.approx(max(z for _, _, z in path), abs=0.3)
    assert path[-1][0] > path[0][0] + 0.1 and path[-1][1] < path[0][1]  # It curved to the right.
    assert seen["frames"][0] == [1, 640] and len(seen["frames"]) > 80
    assert summary["devices"]["drone"]["phase"] == "landed" and not summary["metrics"]["collisions"]
