"""Our server with others' clients, and our client with MLServer, each in its own environment."""

import json
import subprocess

import numpy as np
import pytest

from twinyard.assets.shipped import shipped_model
from twinyard.core.errors import DeviceError
from twinyard.core.images import read_image
from twinyard.perception.detection.detector import MarkerDetector
from twinyard.perception.model_choice import ServedModel
from twinyard.perception.model_source import Models, open_networks

pytestmark = pytest.mark.slow


def installed(peers, packages):
    try:
        return peers.environment(packages)
    except RuntimeError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def picture(helipad_frames):
    """A frame in which the helipad is found, and its boxes."""
    detector = MarkerDetector(shipped_model("helipad"))
    paths = sorted(path for path in helipad_frames.rglob("*") if path.suffix in (".png", ".jpg"))
    found = ((path, detector.detect(read_image(path))[0]) for path in paths)
    return next((path, boxes) for path, boxes in found if len(boxes))


def test_tritonclient_and_ovmsclient(peers, server, picture):
    python, script = installed(peers, peers.CLIENTS) / "python", peers.folder / "other_clients.py"
    output = subprocess.check_output([python, script, server.rest, server.grpc, picture[0]])
    results = json.loads(output)
    for each in results.pop("triton"):
        assert each.pop("refusal").startswith("no model is served as 'absent'")
        assert each == {
            "ready": [True, True, True, False],
            "server": "twinyard",
            "inputs": ["values", "index"],
            "scaled": [[2, 4], [6, 8]],
            "boxes": picture[1].tolist(),
        }
    assert results == {
        "typed": [20],
        "status": {"7": {"state": "AVAILABLE", "error_code": 0, "error_message": ""}},
        "metadata": {
            "values": {"dtype": "DT_FLOAT", "shape": [-1, -1]},
            "index": {"dtype": "DT_INT64", "shape": [-1]},
        },
        "scaled": [[2, 4], [6, 8]],
        "maps": [1, 5, 4, 8],
    }


def test_our_client_on_mlserver(peers, server, picture):
    installed(peers, peers.MLSERVER)
    networks = {
        "helipad-detector": shipped_model("helipad") / "detector.onnx",
        "adapter-points": shipped_model("nozzle") / "points.onnx",  # The wrong file.
    }
    with peers.mlserver(networks) as theirs:
        for servers in ([theirs.rest], [theirs.grpc], [theirs.rest, theirs.grpc, server.rest]):
            choice = ServedModel(servers=servers, timeout_s=30)
            detector = MarkerDetector(Models(helipad=choice)["helipad"])
            for _ in servers:
                boxes, _ = detector.detect(read_image(picture[0]))
                np.testing.assert_allclose(boxes, picture[1], atol=1e-3)
        choice = ServedModel(servers=[theirs.grpc], timeout_s=30)
        (points,) = open_networks(Models(adapter=choice)["adapter"], "points")
        with pytest.raises(DeviceError, match="another network"):
            points(np.ones((1, 1, 96, 96), np.float32))
