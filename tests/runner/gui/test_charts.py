import io
import re
from xml.etree import ElementTree

import numpy as np
import trimesh

from twinyard.assets.visual import Material, Visual
from twinyard.runner.gui.charts import Chart
from twinyard.runner.gui.glb import to_glb
from twinyard.runner.gui.history import Track
from twinyard.runner.gui.status import Status, mission_html
from twinyard.scenarios.presentation import Plot


def curve(times, values, *, log=False):
    track = Track()
    for time_s, value in zip(times, values, strict=True):
        track.add(time_s, value)
    plot = Plot(title="a < b", unit="", signals={"x": ("x",)}, log=log)
    page = ElementTree.fromstring(Chart(plot, {"x": track}, (0, 100)).html(50))
    return "".join(path.get("d") for path in page.iter("path") if path.get("class") == "curve")


def test_a_long_signal_is_thinned_but_keeps_a_spike_of_one_sample():
    values = np.zeros(10_000)
    values[4321] = 7.0
    heights = re.findall(r" (\d+)", curve(np.arange(10_000) / 100, values))
    assert len(heights) <= 402 and len(set(heights)) == 2


def test_a_silent_spell_is_not_joined_up():
    assert curve([1.0, 1.1, 9.0, 9.1], [1, 2, 3, 4]).count("M") == 2


def test_values_that_cannot_be_drawn_are_left_out():
    assert curve([1, 1.1, 1.2, 1.3], [np.nan, 0.0, np.inf, 2.0], log=True).count(" ") == 1
    assert curve([], []) == ""


def test_a_users_text_stays_text():
    text = '<img src="x">'
    status = Status(title=text, subtitle=text, time_s=0, state=text, badge=(text, "bad"), note=text)
    assert "<img" not in mission_html(status, [text])


def test_a_texture_keeps_its_top_left_corner():
    uv = np.float32([[0, 0], [1, 0], [0, 0.25]])
    visual = Visual(
        vertices=np.eye(3, dtype=np.float32),
        normals=np.eye(3, dtype=np.float32),
        faces=np.int32([[0, 1, 2]]),
        uv=uv,
        material=Material(color=(1, 1, 1), texture=np.zeros((4, 4, 3), np.uint8)),
    )
    data = to_glb([visual])
    assert uv.tobytes() in data  # glTF counts from the top left too.
    assert len(trimesh.load(io.BytesIO(data), "glb").geometry) == 1
