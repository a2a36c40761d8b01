"""What one server answers, and how it refuses."""

import base64
import gzip
import io
import json
from http.client import HTTPConnection

import numpy as np
import onnx
import PIL.Image
import psutil
import pytest

from twinyard.assets.shipped import shipped_model
from twinyard.core.images import read_image
from twinyard.perception.parts.layout import describe
from twinyard.perception.serving.fleet import connect
from twinyard.perception.serving.refusals import BadRequest, NotFound, TooLarge
from twinyard.perception.serving.servable import WHOLE, Servable
from twinyard.scenarios.models import find_recipe, make_dataset, recipe_names
from twinyard.scenarios.serving import processing, publish_model

TOY = "/v2/models/toy/infer"


def pictures(folder):
    return sorted(path for path in folder.rglob("*") if path.suffix in (".png", ".jpg"))


def encoded(data):
    return {"image": np.array([data], object)}


@pytest.fixture(params=["rest", "grpc"])
def link(server, request):
    return connect(getattr(server, request.param), 30)


def test_listens_on_loopback_alone(server):
    sockets = psutil.Process(server.process.pid).net_connections()
    hosts = {each.laddr.ip for each in sockets if each.status == "LISTEN"}
    assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}


def test_several_inputs_and_outputs(link, toy_inputs):
    version, outputs = link.infer("toy-net", "", toy_inputs)
    assert version == "7"
    assert {name: each.tolist() for name, each in outputs.items()} == {
        "scaled": [[2, 4], [6, 8]],
        "picked": [30, 10],
    }
    with pytest.raises(NotFound, match="only at 7"):
        link.infer("toy", "6", toy_inputs)
    with pytest.raises(BadRequest, match="same length"):
        link.infer("toy", "", toy_inputs | {"index": np.int64([0])})
    with pytest.raises(BadRequest, match=r"should be INT64 \[-1\], not INT32 \[2\]"):
        link.infer("toy", "", toy_inputs | {"index": np.int32([0, 1])})


def test_json_echoes_the_id_and_gives_the_wanted_outputs(server, toy_request):
    assert server.request(TOY, toy_request(id="a1", outputs=[{"name": "picked"}])) == (
        200,
        {
            "model_name": "toy",
            "model_version": "7",
            "id": "a1",
            "outputs": [{"name": "picked", "datatype": "FP32", "shape": [1], "data": [10.0]}],
        },
    )


@pytest.mark.parametrize("name", ["helipad", "adapter"])
def test_an_image_gives_what_the_local_detector_finds(server, tmp_path, name):
    make_dataset(name, tmp_path, frames=3, seed=1)
    predict, found = find_recipe(name).predictor(shipped_model(name)), 0
    for path in pictures(tmp_path):
        expected = predict(rgb := read_image(path))
        text = base64.b64encode(path.read_bytes()).decode()
        _, reply = server.request(f"/v1/models/{name}:predict", {"instances": [{"b64": text}]})
        for outputs in (
            connect(server.rest, 30).infer(name, "", encoded(path.read_bytes()))[1],
            connect(server.grpc, 30).infer(name, "", {"image": rgb})[1],
            reply["predictions"][0],
        ):
            for key, array in expected.items():
                np.testing.assert_allclose(np.ravel(outputs[key]), array.ravel())
        found += len(expected["boxes"])
    assert found


@pytest.mark.parametrize("name", recipe_names())
def test_every_shipped_model_can_be_served(tmp_path, name):
    publish_model(name, tmp_path)
    servable = Servable(tmp_path / name / "1", processing(recipe_names(), name))
    signatures = servable.tried()
    (outputs,) = servable.answer(WHOLE, [{"image": np.zeros((150, 210, 3), np.uint8)}])
    assert all(spec.fits(outputs[spec.name].shape) for spec in signatures.pop(WHOLE).outputs)
    assert all(each.batched for each in signatures.values())


@pytest.mark.parametrize("name", ["adapter", "helipad"])
def test_a_model_of_ones_own_describes_itself(tmp_path, name):
    """Under a name that no installed recipe has."""
    recipe = find_recipe(name)
    make_dataset(name, tmp_path / "frames", frames=3, seed=1)
    for path in shipped_model(name).glob("*.onnx"):
        model = onnx.load(path)
        if name == "adapter":
            onnx.helper.set_model_props(model, {"twinyard_format": "1", **describe(recipe.part)})
        onnx.save(model, tmp_path / path.name)
    images = [{"image": read_image(path)} for path in pictures(tmp_path / "frames")]
    answers = Servable(tmp_path, processing({}, "mine")).answer(WHOLE, images)
    predict = recipe.predictor(shipped_model(name))
    pairs = [
        (a["boxes"], predict(i["image"])["boxes"]) for a, i in zip(answers, images, strict=True)
    ]
    misses_px = [abs(ours - usual[0]).max(axis=1).min() for ours, usual in pairs if len(usual)]
    assert np.median(misses_px) < 3


def test_bad_images(link):
    PIL.Image.new("1", (7000, 7000)).save(vast := io.BytesIO(), "PNG")
    PIL.Image.effect_noise((64, 64), 50).save(small := io.BytesIO(), "PNG")
    with pytest.raises(TooLarge, match="pixels"):
        link.infer("helipad", "", encoded(vast.getvalue()))
    with pytest.raises(BadRequest, match="not a whole image"):
        link.infer("helipad", "", encoded(small.getvalue()[:2000]))
    with pytest.raises(BadRequest, match="should be a PNG"):
        link.infer("helipad", "", encoded(b"hello"))
    with pytest.raises(BadRequest, match="cannot run on this input"):
        link.infer("helipad-detector", "", {"images": np.ones((1, 1, 40, 40), np.float32)})


def test_tensorflow_layouts(server):
    def predict(body):
        return server.request("/v1/models/toy/versions/7:predict", body)[1]

    rows = [{"values": [1, 2], "index": 2}, {"values": [3, 4], "index": 0}]
    assert predict({"instances": rows}) == {
        "predictions": [{"scaled": [2, 4], "picked": 30}, {"scaled": [6, 8], "picked": 10}]
    }
    assert predict({"inputs": {"values": [[1]], "index": [1]}}) == {
        "outputs": {"scaled": [[2]], "picked": [20]}
    }
    assert "either" in predict({"instances": rows, "inputs": rows})["error"]
    assert "takes the inputs" in predict({"instances": [[1, 2]]})["error"]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        (TOY, b"{", 400, "not JSON"),
        (TOY, b"[" * 100_000, 400, "not JSON"),
        (TOY, b"\xef\xbb\xbf{}", 400, "`inputs` should be"),
        (TOY, {"inputs": []}, 400, "takes the inputs"),
        (TOY, None, 405, "Method Not Allowed"),
        ("/v2/models/tyo/infer", {}, 404, "toy, toy-net"),
        ("/v1/models/tyo", None, 404, "toy, toy-net"),
        ("/v1/models/toy/versions/3", None, 404, "no version"),
    ],
    ids=range(8),
)
def test_errors_are_json_with_a_cause(server, path, body, status, cause):
    answered, reply = server.request(path, body)
    assert answered == status
    assert cause in reply["error"]


def test_oversized_requests_are_refused(link):
    with pytest.raises(TooLarge, match=r"8 MB|8388608"):
        link.infer("helipad-detector", "", {"images": np.ones((1, 1, 2048, 2048), np.float32)})


def test_the_size_limit_needs_no_body_and_counts_unpacked_bytes(server):
    connection = HTTPConnection(server.rest.removeprefix("http://"), timeout=10)
    connection.request("POST", TOY, headers={"Content-Length": str(10**12)})
    reply = connection.getresponse()
    assert (reply.status, json.load(reply)) == (
        413,
        {"error": "the request is over the limit of 8 MB"},
    )
    connection.close()
    packed = {"Content-Encoding": "gzip"}
    assert server.request(TOY, gzip.compress(b" " * 9_000_000, 1), packed)[0] == 413
    assert server.request(TOY, b"not gzip", packed)[0] == 400
