import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest

from twinyard.scenarios.models import make_dataset
from twinyard.scenarios.serving import publish_model

pytest.importorskip("aiohttp", reason="needs the serve extra")

PEERS = Path(__file__).with_name("peers")


@pytest.fixture(scope="session")
def peers():
    return SimpleNamespace(**runpy.run_path(str(PEERS / "servers.py")), folder=PEERS)


def _write_toy(folder, gain=1.0, *, first_axis="batch", **metadata):
    """`net.onnx`: `scaled` is `gain` times `values`, and `picked` is `table[index]`."""
    model = onnx.parser.parse_model(f"""
        <ir_version: 9, opset_import: ["" : 18]>
        toy (float[{first_axis}, width] values, int64[{first_axis}] index)
            => (float[{first_axis}, width] scaled, float[{first_axis}] picked)
        <float gain = {{{gain}}}, float[3] table = {{10.0, 20.0, 30.0}}>
        {{ scaled = Mul(values, gain)  picked = Gather(table, index) }}
    """)
    onnx.helper.set_model_props(model, {"twinyard_format": "1", **metadata})
    folder.mkdir(parents=True, exist_ok=True)
    onnx.save(model, folder / "net.onnx")
    return folder


@pytest.fixture(scope="session")
def write_toy():
    return _write_toy


@pytest.fixture(scope="session")
def toy_request():
    def request(values=(1.0, 2.0), index=0, **more):
        inputs = [
            {"name": "values", "datatype": "FP32", "shape": [1, len(values)], "data": values},
            {"name": "index", "datatype": "INT64", "shape": [1], "data": [index]},
        ]
        return {"inputs": inputs, **more}

    return request


@pytest.fixture(scope="session")
def toy_inputs():
    return {"values": np.float32([[1, 2], [3, 4]]), "index": np.int64([2, 0])}


@pytest.fixture(scope="session")
def helipad_frames(tmp_path_factory):
    make_dataset("helipad", folder := tmp_path_factory.mktemp("frames"), frames=6, seed=1)
    return folder


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name in ("helipad", "nozzle", "adapter"):
        publish_model(name, folder)
    _write_toy(folder / "toy/7", 2.0)
    return folder


@pytest.fixture(scope="session")
def server(peers, repository):
    """Shared, so tests leave its repository and its workers alone."""
    with peers.twinyard_server(repository, "--workers", 2, "--max-request-mb", 8) as running:
        yield running
