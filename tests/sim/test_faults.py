import numpy as np
import pytest

from twinyard.assets.body import Link
from twinyard.core.clock import to_ns, to_s
from twinyard.core.errors import InputError
from twinyard.core.interfaces import Decision, Tick
from twinyard.core.messages import Frame, GripperCommand, GripperState, JointState
from twinyard.core.pose import pose
from twinyard.runner.run import Run
from twinyard.scenarios.loader import load
from twinyard.sim.bullet import bullet
from twinyard.sim.fault_effects import ON_READINGS
from twinyard.sim.fault_settings import Occlusion, checked_fault
from twinyard.sim.faults import FaultyRig
from twinyard.sim.render.scene import Lighting
from twinyard.sim.rig import SimDevice, SimRig
from twinyard.sim.settings import DeviceSettings
from twinyard.sim.world import World


class Probe(SimDevice):
    """Reads the time, at 10 Hz and 50 ms late, and notes what it is sent."""

    def __init__(self, kind, **content):
        super().__init__(DeviceSettings(rate_hz=10, latency_s=0.05))
        self._kind, self._content = kind, content
        self.accepted, self.unpowered_s = [], []

    def sample(self, captured_ns, delivered_ns):
        content = self._content or {"position_rad": np.full(2, to_s(captured_ns))}
        return self._kind(captured_ns=captured_ns, delivered_ns=delivered_ns, **content)

    def accept(self, command, now_ns):
        self.accepted.append((now_ns, command))

    def actuate(self, now_ns):
        if not self.powered:
            self.unpowered_s.append(to_s(now_ns))


class Bench:
    """Three probes and a falling 2 kg ball, run for a while under some faults."""

    bodies = ("ball",)
    states = ("a", "b")

    def __init__(self, *faults, seconds=3.0, state_at=lambda time_s: "a", seed=0):
        self.devices = {"arm": "arm", "gripper": "gripper", "camera": "camera"}
        world = World(Lighting(), rate_hz=200)
        world.add([Link(name="ball", mass=2.0, inertia=(1.0, 1.0, 1.0))], pose())
        self.probes = {
            "arm": Probe(JointState),
            "gripper": Probe(GripperState, gripped=True, overloaded=False),
            "camera": Probe(Frame, rgb=np.full((60, 80, 3), 128, np.uint8)),
        }
        rig = FaultyRig(SimRig(world, self.probes), [checked_fault(f, self) for f in faults], seed)
        self.readings = {name: [] for name in self.probes}
        for now_ns in range(0, to_ns(seconds), to_ns(0.01)):
            for name, readings in rig.read().items():
                assert all(0 <= now_ns - each.delivered_ns < to_ns(0.01) for each in readings)
                self.readings[name] += readings
            rig.write({"gripper": GripperCommand(expires_ns=now_ns + to_ns(0.1), close=True)})
            decision = Decision(state=state_at(to_s(now_ns)))
            rig.observe(Tick(now_ns=now_ns, inbox={}, decision=decision))
            rig.advance(now_ns + to_ns(0.01))
        self.velocity, self.spin = bullet.getBaseVelocity(0, world.client)
        rig.close()

    def missing(self, device="arm"):
        """The tenths of a second that have no reading."""
        seen = {round(10 * to_s(each.captured_ns)) for each in self.readings[device]}
        return sorted(set(range(30)) - seen)


def in_b_twice(time_s):
    return "b" if 0.5 <= time_s < 1.2 or 2.0 <= time_s < 2.3 else "a"


@pytest.mark.parametrize(
    ("timing", "missing"),
    [
        ({"at_s": 0, "for_s": 0.2}, [0, 1]),
        ({"at_s": 2.7}, [27, 28, 29]),
        ({"at_s": 0.5, "for_s": 0.2, "every_s": 1}, [5, 6, 15, 16, 25, 26]),
        ({"in_state": "b"}, [5, 6, 7, 8, 9, 10, 11, 20, 21, 22]),
        ({"in_state": "b", "for_s": 0.1}, [5, 20]),
        ({"in_state": "b", "after_s": 0.5, "for_s": 0.4}, [10, 11, 12, 13]),
        ({"in_state": "b", "after_s": 0.1, "for_s": 0.1, "every_s": 0.3}, [6, 9, 21]),
    ],
)
def test_a_dropout_takes_exactly_the_readings_of_its_spells(timing, missing):
    bench = Bench({"device": "arm", "kind": "dropout", **timing}, state_at=in_b_twice)
    assert bench.missing() == missing
    assert bench.missing("camera") == []


def test_delayed_readings_keep_their_order_and_capture_times():
    bench = Bench({"device": "arm", "kind": "delay", "at_s": 1, "for_s": 0.2, "delay_s": 0.35})
    delivered_s = [to_s(each.delivered_ns) for each in bench.readings["arm"][9:16]]
    assert delivered_s == pytest.approx([0.95, 1.4, 1.5, 1.5, 1.5, 1.5, 1.55])
    assert bench.missing() == []


def test_commands_can_be_lost_or_late_and_a_late_one_is_still_obeyed():
    link = {"device": "gripper", "affects": "commands", "for_s": 0.5}
    bench = Bench(
        {**link, "kind": "dropout", "at_s": 0.5},
        {**link, "kind": "delay", "at_s": 2, "delay_s": 0.255},
    )
    accepted = bench.probes["gripper"].accepted
    arrivals_s = [to_s(at_ns) for at_ns, _ in accepted]
    assert len(accepted) == 250
    assert arrivals_s[49:51] == pytest.approx([0.49, 1.0])
    assert arrivals_s[149:151] == pytest.approx([1.99, 2.255])
    assert {command.expires_ns - at_ns for at_ns, command in accepted} == {to_ns(0.1)}
    assert bench.missing("gripper") == []


@pytest.mark.parametrize(("stamps", "captured_s"), [("fresh", 1.2), ("stale", 1.0)])
def test_a_frozen_device_repeats_itself(stamps, captured_s):
    fault = {"device": "arm", "kind": "freeze", "at_s": 1, "for_s": 0.3, "every_s": 1}
    readings = Bench(fault | {"stamps": stamps}).readings["arm"]
    values = [each.position_rad[0] for each in readings]
    assert values[9:14] + values[19:24] == pytest.approx([0.9, 1, 1, 1, 1.3, 1.9, 2, 2, 2, 2.3])
    assert (readings[12].captured_ns, readings[12].delivered_ns) == (to_ns(captured_s), to_ns(1.25))


def test_bias_and_noise_are_in_the_units_of_the_field():
    bench = Bench(
        {"device": "arm", "kind": "bias", "at_s": 1, "offset": {"position_rad": [0, 0.25]}},
        {"device": "camera", "kind": "noise", "at_s": 1, "sigma": {"rgb": 10}},
        {"device": "camera", "kind": "bias", "at_s": 2, "offset": {"rgb": 300}},
        {"device": "gripper", "kind": "bias", "at_s": 1},
    )
    assert bench.readings["arm"][10].position_rad == pytest.approx([1.0, 1.25])
    before, noisy, next_noisy, white = (bench.readings["camera"][i].rgb for i in (9, 10, 11, 20))
    assert (before == 128).all() and (white == 255).all() and noisy.dtype == np.uint8
    assert (noisy.mean(), noisy.std()) == pytest.approx((128, 10), abs=0.3)
    assert (noisy != next_noisy).any()
    assert [each.gripped for each in bench.readings["gripper"][9:11]] == [True, False]


def test_each_fault_has_a_stream_of_its_own():
    noise = {"device": "arm", "kind": "noise", "at_s": 0}
    other = {"device": "camera", "kind": "noise", "at_s": 0}

    def last(*faults, seed=0):
        return Bench(*faults, seconds=0.5, seed=seed).readings["arm"][-1].position_rad.tolist()

    assert last(noise) == last(other, noise) != last(noise, seed=1)


@pytest.mark.parametrize("share", [0, 0.2, 0.7, 1])
def test_occlusion_covers_its_share_from_its_side(share):
    fault = {"device": "camera", "kind": "occlusion", "at_s": 0, "share": share}
    anywhere = Bench(fault, seconds=0.1).readings["camera"][0].rgb
    assert (anywhere < 68).mean() == pytest.approx(share, abs=0.01)
    top = Bench(fault | {"side_deg": 90}, seconds=0.1).readings["camera"][0].rgb
    assert (top[:, 0, 0] < 68).tolist() == [row < 60 * share for row in range(60)]


def test_a_covered_camera_gives_no_depth_there():
    fault = Occlusion(device="camera", kind="occlusion", at_s=0, share=0.5, side_deg=90)
    rgb, depth_m = np.zeros((60, 80, 3), np.uint8), np.full((60, 80), 2, np.float32)
    frame = Frame(captured_ns=0, delivered_ns=0, rgb=rgb, depth_m=depth_m)
    covered = ON_READINGS["occlusion"](fault, np.random.default_rng(0))(frame).depth_m
    assert covered.dtype == np.float32 and covered[:, 0].tolist() == [0] * 30 + [2] * 30


def test_glare_saturates_round_its_centre():
    fault = {"device": "camera", "kind": "glare", "at_s": 0, "center_share": [1, 0]}
    rgb = Bench(fault, seconds=0.1).readings["camera"][0].rgb
    assert (rgb[:10, -10:] == 255).all() and (rgb[-10:, :10] == 128).all()


def test_power_returns_only_when_the_last_overlapping_loss_ends():
    loss = {"device": "arm", "kind": "power_loss"}
    bench = Bench({**loss, "at_s": 1, "for_s": 1}, {**loss, "at_s": 1.2, "for_s": 0.1})
    assert bench.probes["arm"].unpowered_s == pytest.approx(np.arange(200) / 200 + 1)


@pytest.mark.parametrize("for_s", [0.001, 0.0123, 0.5])
def test_a_push_gives_its_exact_impulse_whatever_the_step(for_s):
    push = {"body": "ball", "kind": "push", "at_s": 0.1021, "for_s": for_s, "force_n": [0, 30, 0]}
    bench = Bench(push, seconds=1)
    assert bench.velocity[:2] == pytest.approx((0, 30 * for_s / 2))
    assert bench.spin == pytest.approx((0, 0, 0), abs=1e-9)
    off_centre = Bench(push | {"point_m": [0.01, 0, 0]}, seconds=1)
    assert off_centre.spin[2] == pytest.approx(0.3 * for_s, rel=0.01)


def trace(template, fault=None, after_steps=0):
    with Run(template, 1) as run:
        episode, rows = run.episode, []
        while episode.ending is None and len(rows) < 60:
            if fault and len(rows) == after_steps:
                fault = episode.parts.faults.inject(checked_fault(fault, episode.task))
            decision = episode.step().decision
            rows.append(repr((decision, episode.parts.truth.world.pose_of("table").tolist())))
    return rows, fault


@pytest.mark.parametrize(
    "fault",
    [
        {"device": "camera", "kind": "dropout", "share": 0.7},
        {"device": "camera", "kind": "freeze"},
        {"device": "camera", "kind": "noise"},
        {"device": "camera", "kind": "glare"},
        {"device": "arm", "kind": "delay", "affects": "both", "jitter_s": 0.05},
        {"device": "arm", "kind": "power_loss"},
        {"body": "table", "kind": "push", "force_n": [0, 90, 0], "point_m": [0.5, 0, 0]},
    ],
    ids=lambda fault: fault["kind"],
)
@pytest.mark.parametrize("latency_s", [0.02, 0])
def test_a_live_fault_equals_the_same_one_scheduled(turntable, fault, latency_s):
    latency = f"devices.camera.latency_s={latency_s}"
    live, timed = trace(load(turntable, [latency]), fault | {"at_s": 0, "for_s": 0.3}, 15)
    assert timed.at_s == pytest.approx(0.3, abs=0 if latency_s else 2e-9)
    assert live == trace(load(turntable, [latency, f"faults=[{timed.model_dump_json()}]"]))[0]
    assert live != trace(load(turntable, [latency]))[0]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("{device: camra, kind: dropout, at_s: 1}", r"\.device: unknown device.*mean camera"),
        ("{device: arm, kind: dropuot, at_s: 1}", r"\.kind: unknown value.*mean dropout"),
        ("{device: arm, at_s: 1}", r"\.kind: is required"),
        ("{device: arm, kind: glare, at_s: 1}", r"\.device: .*gives pictures.*from camera"),
        ("{device: camera, kind: power_loss, at_s: 1}", r"\.device: .*takes commands.*from arm"),
        ("{device: camera, kind: delay, at_s: 1, affects: both}", r"\.affects: .*takes commands"),
        ("{body: lmap, kind: push, at_s: 1}", r"\.body: unknown body.*mean lamp"),
        ("{device: arm, kind: freeze, in_state: trun}", r"\.in_state: unknown state.*mean turn"),
        ("{device: arm, kind: freeze}", ": needs either at_s or in_state"),
        ("{device: arm, kind: freeze, at_s: 1, in_state: turn}", ": needs either"),
        ("{device: arm, kind: freeze, at_s: 1, after_s: 1}", ": after_s counts from"),
        ("{device: arm, kind: freeze, at_s: 1, every_s: 1}", ": every_s needs a for_s"),
        ("{device: arm, kind: freeze, at_s: {uniform: [-1, 1]}}", r"\.at_s: .*can draw"),
        ("{device: arm, kind: freeze, at_s: 1, share: 1}", r"\.share: unknown key"),
        ("{device: arm, kind: noise, at_s: 1, sigma: {position: 1}}", r"\.sigma: .*position_rad"),
    ],
)
def test_a_bad_fault_is_refused_with_its_line(tmp_path, turntable, entry, message):
    path = tmp_path / "bad.yaml"
    good = "{device: arm, kind: noise, at_s: 1, sigma: {position_rad: {uniform: [0, 1]}}}"
    path.write_text(f"extends: {turntable}\nfaults:\n  - {good}\n  - {entry}\n")
    with pytest.raises(InputError, match=rf"bad\.yaml:4: faults\.1{message}"):
        load(path)


def test_a_list_of_the_wrong_length_is_refused_before_the_fault_starts():
    with pytest.raises(InputError, match="position_rad: should be one number or a list of 2"):
        Bench({"device": "arm", "kind": "bias", "at_s": 99, "offset": {"position_rad": [1, 2, 3]}})


def test_a_run_with_faults_repeats_from_its_folder(tmp_path, turntable):
    faults = "faults=[{device: camera, kind: noise, in_state: turn, for_s: {uniform: [1, 2]}}]"
    with Run(load(turntable, [faults]), 4, out=tmp_path / "run") as run:
        first = run.drive()
    with Run(load(tmp_path / "run" / "scenario.yaml")) as run:
        assert run.drive().metrics == first.metrics


def test_the_hard_scenario_draws_its_stated_conditions():
    hard = load("refuel/hard")
    for scenario in map(hard.draw, range(10)):
        assert 0.02 <= scenario.world.light_level <= 0.1
        assert scenario.world.nozzle.hidden_side_deg != scenario.world.adapter.hidden_side_deg
        assert [(f.device, f.in_state, f.for_s) for f in scenario.faults] == [
            ("forward_camera", "servo_nozzle", 0.5),
            ("up_camera", "servo_adapter", 0.5),
        ]
    assert scenario.require.keys() == load("refuel").draw().require.keys()


def test_the_emulator_refuses_a_fault_that_it_could_never_start():
    from twinyard.runner.hardware.emulate import EmulatedRig

    with pytest.raises(InputError, match=r"hard\.yaml:\d+: faults\.0\.in_state: an emulator"):
        EmulatedRig(load("refuel/hard"))
