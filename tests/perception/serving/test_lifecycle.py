"""Versions that come and go, workers that die, and more work than the server can hold."""

import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import psutil
import pytest

from twinyard.core.errors import InputError
from twinyard.perception.serving.repository import write_manifest
from twinyard.perception.serving.servable import Servable
from twinyard.perception.serving.settings import ServerSettings, read_policies
from twinyard.scenarios.serving import serve_models


@pytest.fixture(scope="module")
def folder(tmp_path_factory, write_toy):
    folder = tmp_path_factory.mktemp("changing")
    for name in ("toy", "two", "listed"):
        for number in (1, 2, 10):
            write_toy(folder / name / f"{number:03}", float(number))
    return folder


@pytest.fixture(scope="module")
def server(peers, folder):
    options = ["--workers", 1, "--poll-s", 0.05, "--max-queue", 8]
    policies = ["--versions", "two=latest:2", "--versions", "listed=1,10"]
    with peers.twinyard_server(folder, *options, *policies) as running:
        yield running


@contextmanager
def paused(server):
    (pid,) = server.workers()
    os.kill(pid, signal.SIGSTOP)
    try:
        yield pid
    finally:
        if pid in server.workers():
            os.kill(pid, signal.SIGCONT)


def refusal_of(server, model, version):
    entries = server.request(f"/v1/models/{model}/versions/{version}")[1]
    return next((e["status"]["error_message"] for e in entries.get("model_version_status", ())), "")


def test_policies(server):
    assert [server.versions(each) for each in ("toy", "two", "listed")] == [[10], [2, 10], [1, 10]]
    assert read_policies(["ALL"])[None].latest is None
    for text in ("newest", "latest:0", "toy=", "1,,2"):
        with pytest.raises(InputError, match="should be latest"):
            read_policies([text])


def test_swaps_bad_versions_and_rollback(server, folder, peers, write_toy, toy_request):
    def gain():
        reply = server.request("/v2/models/swap/infer", toy_request([1.0]))[1]
        return reply["outputs"][0]["data"][0]

    def serves(number):
        peers.wait_for(lambda: server.versions("swap") == [number])
        assert gain() == number

    model = folder / "swap"
    write_toy(model / "1", 1.0)
    serves(1)
    whole = (write_toy(folder / ".next", 2.0) / "net.onnx").read_bytes()
    (model / "2").mkdir()
    (model / "2/net.onnx").write_bytes(whole[:40])
    peers.wait_for(lambda: "swap/2/net.onnx: cannot load" in refusal_of(server, "swap", 2))
    serves(1)
    (model / "2/net.onnx").write_bytes(whole)  # The copy ends.
    serves(2)

    write_manifest(write_toy(folder / ".next", 3.0), {})
    write_toy(folder / ".next", 3.5).rename(model / "3")  # It loads, but a weight has changed.
    peers.wait_for(lambda: "not the file that was published" in refusal_of(server, "swap", 3))
    serves(2)

    (model / "2/net.onnx").write_bytes(b"ruined")
    peers.wait_for(lambda: refusal_of(server, "swap", 2))
    os.kill(server.workers()[0], signal.SIGKILL)  # Its successor has only the server's copy.
    serves(2)
    shutil.rmtree(model / "2")
    serves(1)
    shutil.rmtree(model)
    peers.wait_for(lambda: not server.versions("swap"))


def test_a_full_queue_refuses_and_a_killed_worker_loses_nothing(server, peers, toy_request):
    def ask(value):
        return server.request("/v2/models/toy/infer", toy_request([value]))

    with ThreadPoolExecutor(8) as clients, paused(server) as pid:
        replies = clients.map(ask, range(8))
        peers.wait_for(lambda: server.metric("requests_held") == 8)
        assert ask(9) == (503, {"error": "overloaded: 8 requests wait; try again"})
        os.kill(pid, signal.SIGKILL)
        assert [reply["outputs"][0]["data"] for _, reply in replies] == [[10 * n] for n in range(8)]


def test_queued_requests_are_batched_and_a_bad_one_harms_no_other(server, peers, toy_request):
    def ask(index):
        return server.request("/v2/models/toy/infer", toy_request(index=index))

    before = server.metric("batches_total")
    with ThreadPoolExecutor(6) as clients:
        with paused(server):
            replies = clients.map(ask, [0, 1, 2, 99, 1, 0])
            peers.wait_for(lambda: server.metric("requests_held") == 6)
        found = [r["outputs"][1]["data"] if status == 200 else status for status, r in replies]
    assert found == [[10], [20], [30], 400, [20], [10]]
    assert server.metric("batches_total") - before <= 2


def test_a_joined_batch_is_split_back_by_rows(tmp_path, write_toy):
    servable = Servable(write_toy(tmp_path), lambda *_: None)
    requests = [
        {"values": np.full((rows, 2), rows, np.float32), "index": np.zeros(rows, np.int64)}
        for rows in (2, 1, 3)
    ]
    for request, answer in zip(requests, servable.answer("net", requests), strict=True):
        np.testing.assert_array_equal(answer["scaled"], request["values"], strict=True)
    other = Servable(write_toy(tmp_path, first_axis="time"), lambda *_: None)
    assert not other.tried()["net"].batched


def test_a_hung_worker_is_replaced_and_a_stop_drains(peers, tmp_path, write_toy, toy_request):
    write_toy(tmp_path / "toy/1")
    with (
        peers.twinyard_server(tmp_path, "--workers", 1, "--stall-s", 3) as server,
        ThreadPoolExecutor(1) as client,
    ):
        children = psutil.Process(server.process.pid).children(recursive=True)
        os.kill(server.workers()[0], signal.SIGSTOP)
        reply = client.submit(server.request, "/v2/models/toy/infer", toy_request())
        peers.wait_for(lambda: server.metric("requests_held"))
        server.process.terminate()
        assert reply.result()[0] == 200
        assert server.process.wait(30) == 0
        peers.wait_for(lambda: not any(map(_runs, children)))


def _runs(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_slips_at_the_start(server, folder, tmp_path, write_toy, twinyard):
    ports = {"http_port": 0, "grpc_port": 0}
    for repository, settings, cause in [
        (tmp_path / "absent", {}, "No such file"),
        (write_toy(tmp_path / "bare/toy").parent, {}, "should hold MODEL/NUMBER"),
        (folder, {"policies": read_policies(["toys=all"])}, "did you mean toy"),
        (folder, {"host": ""}, "host is empty"),
        (folder, {"poll_s": float("nan")}, "poll_s must be"),
    ]:
        with pytest.raises(InputError, match=cause):
            serve_models(repository, ServerSettings(**ports | settings))
    taken = server.grpc.rpartition(":")[2]
    done = twinyard("model", "serve", folder, "--http-port", 0, "--grpc-port", taken)
    assert done.returncode == 2
    assert (
        done.stderr == f"error: cannot listen on 127.0.0.1 port {taken}: Address already in use\n"
    )
