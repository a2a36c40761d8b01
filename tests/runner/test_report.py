import base64
import json
import shutil
from html.parser import HTMLParser

import av
import cv2
import numpy as np
import pytest
from foxglove_schemas_protobuf.CompressedImage_pb2 import CompressedImage
from foxglove_schemas_protobuf.FrameTransforms_pb2 import FrameTransforms
from google.protobuf.json_format import ParseDict
from mcap.reader import SeekingReader

from twinyard.core.errors import InputError
from twinyard.core.messages import Sighting
from twinyard.runner.assembly import simulated
from twinyard.runner.episode import Assembly
from twinyard.runner.recording.reader import Recording
from twinyard.runner.report import video
from twinyard.runner.report.charts import thinned
from twinyard.runner.report.footage import RecordedWorld, camera_shots
from twinyard.runner.report.write import write_report
from twinyard.runner.run import run
from twinyard.scenarios.presentation import FOUND_RGB, Presentation
from twinyard.scenarios.registry import get_task


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(path.read_text(encoding="utf-8"))
        self.text = " ".join(self.text.split())
        self.images = [link for link in self.links if link.startswith("data:image/jpeg;base64,")]

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("src", "href"))]

    def handle_data(self, data):
        self.text += f" {data}"


def page_of(folder, tmp_path):
    return Page(write_report(folder, tmp_path / "page.html").page)


def pictures_of(path):
    with av.open(str(path)) as container:
        assert container.streams.video[0].codec_context.name == "h264"
        return [frame.to_ndarray(format="rgb24")[::4, ::4].copy() for frame in container.decode(0)]


@pytest.fixture(scope="module")
def passed(turntable, tmp_path_factory):
    return run(turntable, overrides=["world.bearing_deg=25"], out=tmp_path_factory.mktemp("run"))


@pytest.fixture
def copied(passed, tmp_path):
    return shutil.copytree(passed.folder, tmp_path / "run")


def test_a_run_page_holds_its_verdict_margins_frames_and_plots_and_needs_nothing_else(
    passed, tmp_path
):
    page = page_of(passed.folder, tmp_path)
    margin = passed.requirements["turn_time_s"].margin
    assert "PASSED" in page.text and "3 of 3" in page.text and f"{margin:+.3g}" in page.text
    assert page.tags.count("svg") == 2 and "velocity_rad_s" in page.text
    assert all(link.startswith(("data:", "#")) for link in page.links)
    jpegs = [np.frombuffer(base64.b64decode(link.split(",")[1]), np.uint8) for link in page.images]
    shapes = [cv2.imdecode(jpeg, cv2.IMREAD_COLOR).shape for jpeg in jpegs]
    assert shapes == [(480, 640, 3)] * 4 + [(16, 64, 3)] * 4


def test_a_safety_stop_shows_its_cause_and_the_guard(turntable, tmp_path):
    fault = "faults=[{device: camera, kind: dropout, at_s: 0.3}]"
    summary = run(
        turntable, overrides=[fault, "limits.camera.stop_after_s=0.6"], out=tmp_path / "r"
    )
    text = page_of(summary.folder, tmp_path).text
    assert "FAILED" in text and summary.failure in text and "readings are stale" in text


@pytest.mark.parametrize("share", [0.02, 0.6])
def test_a_killed_run_is_shown_as_far_as_it_got(copied, tmp_path, share):
    (copied / "summary.json").unlink()
    data = (copied / "run.mcap").read_bytes()
    (copied / "run.mcap").write_bytes(data[: int(share * len(data))])
    page = page_of(copied, tmp_path)
    assert "NOT JUDGED" in page.text and "no summary" in page.text
    assert page.tags.count("svg") == (2 if share > 0.5 else 0)


def test_a_run_without_truth_has_a_page_and_a_video_of_its_camera(turntable, tmp_path):
    def blind(scenario, wiring):
        parts = simulated(scenario, wiring)
        return Assembly(rig=parts.rig, taught=parts.taught, perception=parts.perception)

    summary = run(turntable, overrides=["world.bearing_deg=3"], out=tmp_path / "r", assemble=blind)
    written = write_report(summary.folder, video=True)
    text = Page(written.page).text
    assert "run on hardware" in text and "not measurable" in text and "overview" not in text
    red, green, _ = pictures_of(written.video)[-1][78, 160]
    assert red > 150 > green  # The lamp, in the middle of the picture.


def test_a_scenario_that_no_longer_loads_costs_only_the_overview(copied, tmp_path):
    (copied / "scenario.yaml").unlink()
    page = page_of(copied, tmp_path)
    assert "could not be redrawn" in page.text and len(page.images) == 4


def test_users_text_stays_text(copied, tmp_path):
    words = '<script>alert("x")</script> & $\\frac{ {{ 7 * 7 }}$'
    summary = json.loads((copied / "summary.json").read_text())
    summary |= {"scenario": words, "failure": words, "overrides": [words], "rig": words}
    (copied / "summary.json").write_text(json.dumps(summary))
    page = page_of(copied, tmp_path)
    assert "script" not in page.tags and page.text.count(words) == 5


def test_no_file_is_replaced_unasked(copied):
    mine = copied / "report.html"
    mine.write_text("mine")
    assert write_report(copied).page.name == "report-2.html"
    with pytest.raises(InputError, match="--force"):
        write_report(copied, mine)
    (copied / "film.mp4").write_text("mine")
    with pytest.raises(InputError, match=r"film\.mp4: exists"):
        write_report(copied, copied / "film.html", video=True)
    with pytest.raises(InputError, match=r"end in \.html"):
        write_report(copied, copied / "run.mcap", force=True)
    assert mine.read_text() == (copied / "film.mp4").read_text() == "mine"
    assert "PASSED" in write_report(copied, force=True).page.read_text()
    assert not list(copied.glob("*partial"))


def test_the_command_prints_its_files_and_refuses_other_folders(twinyard, copied, tmp_path):
    result = twinyard("report", "run", "--json")
    assert json.loads(result.stdout) == {"page": "run/report.html", "video": None}
    result = twinyard("report", ".")
    assert result.returncode == 2 and "is not the folder of a run or a campaign" in result.stderr


def test_the_video_lasts_as_long_as_the_run_and_shows_it_move(passed, tmp_path):
    pictures = pictures_of(write_report(passed.folder, tmp_path / "a.html", video=True).video)
    seconds = len(pictures) / video.FRAME_RATE_HZ
    assert seconds == pytest.approx(passed.sim_time_s + video.END_HOLD_S, abs=0.07)
    change = np.abs(pictures[0].astype(int) - pictures[40])[:150, :210]
    assert (change > 40).any()


def test_the_world_is_redrawn_where_the_truth_says_it_was(passed):
    recording = Recording(passed.folder)
    world, truth = RecordedWorld.of(recording), recording.truth()["table"]
    table = np.array(list(world.poses_at(truth.time_ns / 1e9)))[:, world.names.index("table")]
    heading = np.arctan2(table[:, 1, 0], table[:, 0, 0])
    assert heading == pytest.approx(
        2 * np.arctan2(*truth.values[:, 5:].T), abs=0.01
    )  # 7 ms of motion.


def test_each_frame_gets_the_result_that_was_made_from_it(passed):
    presentation = Presentation(stage_cameras={"lamp": "camera"})
    recording = Recording(passed.folder)
    shots = list(camera_shots(recording, presentation))
    for shot, (_, frame) in zip(shots[:2], recording.frames(), strict=False):
        lamp = frame.rgb[..., 0].mean(axis=0).argmax()
        assert tuple(shot.rgb[7, lamp]) == FOUND_RGB


def test_an_overlay_lands_on_its_sub_pixel_position_and_spares_the_frame():
    point, frame = np.array([[40.25, 20.75]]), np.zeros((60, 80, 3), np.uint8)
    lost = Sighting(captured_ns=0, delivered_ns=0, found=False, goal_px=point)
    weights = Presentation().annotated(frame, [lost])[..., 2].astype(float)
    centre = [np.average(index, weights=weights) for index in np.indices(weights.shape)[::-1]]
    assert centre == pytest.approx(point[0], abs=0.3)
    assert not frame.any()


def test_thinning_keeps_peaks_and_pauses():
    times = np.r_[np.arange(200_000), np.arange(300_000, 400_000)] * 0.02
    values = np.random.default_rng(0).normal(size=len(times))
    values[[777, 250_001]] = 50, -60
    x, y = thinned(times, values)
    assert len(x) <= 2003 and (np.nanmax(y), np.nanmin(y)) == (50, -60)
    (pause,) = np.flatnonzero(np.isnan(y))
    assert x[pause - 1] < 4000 and x[pause + 1] >= 6000


def test_a_sweep_page_compares_variants_and_lists_failures(turntable, tmp_path):
    from twinyard.runner.campaign.run import run_campaign

    summary = run_campaign(
        turntable,
        4,
        overrides=["require.turn_time_s.max=1.3"],
        sweeps=["controller.method=best,paper"],
        jobs=1,
        out=tmp_path / "sweep",
    )
    page = page_of(summary.folder, tmp_path)
    assert summary.failures and f"{len(summary.failures)} FAILED" in page.text
    assert all(failure.command in page.text for failure in summary.failures)
    assert all(f"{each.label} {each.passed} of 4" in page.text for each in summary.variants)
    assert page.tags.count("svg") == 2
    with pytest.raises(InputError, match="needs one run"):
        write_report(summary.folder, video=True)
    for path in summary.folder.glob("variant-*/*.json"):
        path.unlink()
    assert "Only 0 of 8 runs" in Page(write_report(summary.folder).page).text


def test_images_and_transforms_fit_foxgloves_own_definitions(passed):
    def with_protobuf_times(fields):
        if fields.keys() == {"sec", "nsec"}:
            return f"1970-01-01T00:00:{fields['sec']:02}.{fields['nsec']:09}Z"
        return fields

    kinds = {kind.DESCRIPTOR.full_name: kind for kind in (CompressedImage, FrameTransforms)}
    seen = set()
    with (passed.folder / "run.mcap").open("rb") as file:
        for schema, _, message in SeekingReader(file, validate_crcs=True).iter_messages():
            if schema.name.startswith("foxglove."):
                fields = json.loads(message.data, object_hook=with_protobuf_times)
                parsed = ParseDict(fields, kinds[schema.name]())  # Refuses unknown fields.
                for each in getattr(parsed, "transforms", [parsed]):
                    assert each.timestamp.ToNanoseconds() == message.publish_time
                seen.add(schema.name)
    assert seen == kinds.keys()


@pytest.mark.slow
def test_a_refuelling_page_has_every_plot_and_the_force_plot_keeps_its_peak(tmp_path):
    summary = run("refuel", seed=7, out=tmp_path / "run")
    page, recording = page_of(summary.folder, tmp_path), Recording(summary.folder)
    plots = get_task("refuel").presentation().plots
    assert page.tags.count("svg") == len(plots) and all(plot.title in page.text for plot in plots)
    assert recording.true_signals()["true_force_n"].values.max() == summary.metrics["peak_force_n"]
    assert not recording.signals().keys() & recording.true_signals().keys()


def test_a_flights_page_shows_what_it_measured_and_its_rotors_keep_their_size(tmp_path):
    brief = ["controller.mission.step_time_s=0.2", "controller.mission.hold_s=0.5"]
    summary = run("payload/step", overrides=brief, out=tmp_path / "run")
    page = page_of(summary.folder, tmp_path)
    assert "close-up" in page.text and "least_tension_n" in page.text
    assert "settling_time_s" in page.text and "hover_error_mm" not in page.text
    for poses in RecordedWorld.of(Recording(summary.folder)).poses_at([0.11, 0.22, 0.33]):
        assert np.linalg.det(poses) == pytest.approx(1)
