"""The RealSense driver on frames from the SDK's software device, which its pipeline cannot open."""

import threading
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from twinyard.core.errors import DeviceError
from twinyard.core.lens import Lens
from twinyard.hw_bridge.driver_rig import bring_up
from twinyard.hw_bridge.rig_file import DRIVERS

rs = pytest.importorskip("pyrealsense2", exc_type=ImportError)
ENTRY = {"driver": "realsense", "serial": "123456789", "rate_hz": 30, "depth_px": (80, 48)}
ENTRY |= {"width_px": 64, "height_px": 48}


def stream(sensor, kind, form, size, focal, bytes_per_pixel):
    intrinsics, video = rs.intrinsics(), rs.video_stream()
    intrinsics.width, intrinsics.height = video.width, video.height = size
    intrinsics.fx = intrinsics.fy = focal
    intrinsics.ppx, intrinsics.ppy = size[0] / 2, size[1] / 2
    intrinsics.model = rs.distortion.brown_conrady
    video.type, video.fmt, video.bpp, video.fps = kind, form, bytes_per_pixel, 30
    video.index, video.uid, video.intrinsics = 0, bytes_per_pixel, intrinsics
    return sensor.add_video_stream(video, True)


@pytest.fixture
def camera(monkeypatch):
    """A red post 0.5 m ahead and 0.1 m to the right, in depth units of 0.25 mm."""
    device, syncer, end = rs.software_device(), rs.syncer(), threading.Event()
    depth_sensor, colour_sensor = device.add_sensor("Depth"), device.add_sensor("Color")
    depth = stream(depth_sensor, rs.stream.depth, rs.format.z16, (80, 48), 40, 2)
    colour = stream(colour_sensor, rs.stream.color, rs.format.rgb8, (64, 48), 60, 3)
    depth_sensor.add_read_only_option(rs.option.depth_units, 0.00025)
    same_place = rs.extrinsics()
    same_place.rotation, same_place.translation = np.eye(3).ravel().tolist(), [0.0] * 3
    depth.register_extrinsics_to(colour, same_place)
    device.create_matcher(rs.matchers.default)
    for sensor, profile in (depth_sensor, depth), (colour_sensor, colour):
        sensor.open(profile)
        sensor.start(syncer)
    pipeline = SimpleNamespace(
        start=lambda config: SimpleNamespace(get_stream=lambda kind: colour),
        try_wait_for_frames=syncer.try_wait_for_frames,
        stop=lambda: None,
    )
    device.register_info(rs.camera_info.serial_number, ENTRY["serial"])
    monkeypatch.setattr(rs, "context", lambda: SimpleNamespace(devices=[device]))
    monkeypatch.setattr(rs, "pipeline", lambda: pipeline)
    units, rgb = np.zeros((48, 80), np.uint16), np.zeros((48, 64, 3), np.uint8)
    units[:, 46:51], rgb[:, 41:48, 0] = 2000, 255

    def film():
        number = 0
        while not end.wait(1 / 30):
            number += 1
            for sensor, profile, pixels in (
                (depth_sensor, depth, units),
                (colour_sensor, colour, rgb),
            ):
                frame = rs.software_video_frame()
                frame.pixels, frame.stride, frame.bpp = (
                    pixels,
                    pixels[0].nbytes,
                    pixels[0, 0].nbytes,
                )
                frame.frame_number, frame.timestamp = number, number * 1000 / 30
                frame.domain, frame.depth_units = rs.timestamp_domain.hardware_clock, 0.00025
                frame.profile = profile.as_video_stream_profile()
                sensor.on_video_frame(frame)

    filming = threading.Thread(target=film)
    filming.start()
    yield
    end.set()
    filming.join()


def test_depth_is_in_metres_aligned_to_colour_and_seen_through_the_assumed_lens(camera):
    assumed = Lens(width=48, height=32, fx=50, fy=50, cx=20, cy=15)
    with closing(DRIVERS["realsense"](**ENTRY).assuming(assumed).build()) as driver:
        bring_up(driver)
        driver.watched = True
        time.sleep(0.3)
        (frame,) = driver.read()
    assert frame.depth_m.dtype == np.float32 and frame.depth_m.max() == pytest.approx(0.5)
    assert np.nonzero(frame.depth_m)[1].mean() == pytest.approx(20 + 50 * 0.1 / 0.5, abs=1)
    assert np.nonzero(frame.rgb[..., 0] > 127)[1].mean() == pytest.approx(30, abs=1)


def test_a_camera_that_is_not_there_is_named():
    with (
        closing(DRIVERS["realsense"](**ENTRY | {"rate_hz": 5}).build()) as driver,
        pytest.raises(
            DeviceError, match="RealSense 123456789 at 64 x 48 and 5 Hz: the cameras plugged"
        ),
    ):
        driver.connect()
