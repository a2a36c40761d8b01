"""Runs whose models are on servers."""

import json
import socket
import time

import numpy as np
import pytest

from twinyard.assets.shipped import shipped_model
from twinyard.core.errors import DeviceError, InputError
from twinyard.perception.model_choice import ServedModel
from twinyard.perception.model_source import Models, open_networks
from twinyard.runner.run import Run
from twinyard.scenarios.loader import load
from twinyard.scenarios.serving import publish_model

OK = 'requests_total{status="200"}'


def served(name, *servers, **settings):
    settings = {"timeout_s": 30.0} | settings
    return Models(**{name: ServedModel(servers=servers, **settings)})[name]


def on_servers(key, *servers):
    return f"perception.{key}_model={json.dumps({'servers': servers, 'timeout_s': 30})}"


@pytest.mark.parametrize("transport", ["rest", "grpc"])
def test_a_served_network_equals_the_local_one(server, transport):
    source = served("helipad", getattr(server, transport))
    (remote,) = open_networks(source, "detector")
    (local,) = open_networks(shipped_model("helipad"), "detector")
    images = np.random.default_rng(0).normal(size=(2, 1, 64, 96)).astype(np.float32)
    np.testing.assert_array_equal(remote(images), local(images))
    assert dict(remote.metadata) == local.metadata
    assert source.versions == {"helipad-detector": ["1"]}


def test_load_is_spread_over_the_healthy(server, peers, tmp_path, write_toy, toy_inputs):
    write_toy(tmp_path / "toy/1", 2.0)
    (port,) = peers.free_ports(1)
    (network,) = open_networks(served("toy", server.rest, f"grpc://127.0.0.1:{port}"), "net")

    def ask(times):
        for _ in range(times):
            assert network.run(toy_inputs)["scaled"].tolist() == [[2, 4], [6, 8]]

    ask(4)
    with peers.twinyard_server(tmp_path, "--workers", 1, "--grpc-port", port) as second:
        peers.wait_for(lambda: ask(1) or second.metric(OK))  # A probe brings it in.
        before = server.metric(OK), second.metric(OK)
        ask(10)
        assert (server.metric(OK), second.metric(OK)) == (before[0] + 5, before[1] + 5)
        second.process.kill()
        ask(4)


def test_a_run_follows_swaps_unless_what_it_read_changes(peers, tmp_path, write_toy, toy_inputs):
    write_toy(tmp_path / "toy/1", 1.0, shrink="2", size="100")
    with peers.twinyard_server(tmp_path, "--poll-s", 0.05, "--versions", "all") as server:

        def add(number, **metadata):
            write_toy(tmp_path / f"toy/{number}", float(number), **metadata)
            peers.wait_for(lambda: number in server.versions("toy"))

        (newest,) = open_networks(served("toy", server.rest), "net")
        (pinned,) = open_networks(served("toy", server.grpc, version=1), "net")
        assert newest.metadata["shrink"] == "2"
        add(2, shrink="2", size="50")
        assert [each(*toy_inputs.values())[0, 0] for each in (newest, pinned)] == [2, 1]
        add(3, shrink="4")
        with pytest.raises(DeviceError, match="version 3 has shrink 4, but this run began with 2"):
            newest.run(toy_inputs)


@pytest.mark.parametrize("scheme", ["http", "grpc"])
def test_a_server_that_is_down_or_silent_is_a_clear_error(peers, scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        ports = [silent.getsockname()[1], *peers.free_ports(1)]
        source = served("helipad", *(f"{scheme}://127.0.0.1:{p}" for p in ports), timeout_s=0.3)
        start_s = time.monotonic()
        with pytest.raises(DeviceError, match="helipad-detector") as error:
            open_networks(source, "detector")
    assert time.monotonic() - start_s < 5
    assert f"{ports[0]}: no answer in 0.3 s" in str(error.value)
    assert "Connection refused" in str(error.value)


def test_an_unknown_model_is_bad_input(server):
    with pytest.raises(InputError, match="this server has adapter"):
        open_networks(served("pad", server.grpc), "detector")


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        ("{servers: [localhost:8501]}", r"servers.0.?: should be http://HOST:PORT"),
        ("{servers: ['grpc://localhost']}", "should be http://HOST:PORT"),
        ("{servers: ['http://me:secret@localhost']}", "holds a user name"),
        ("{servers: []}", "at least one address"),
        ("{servers: http://localhost}", "should be a list"),
        ("{servers: [http://localhost], timeout: 1}", "did you mean timeout_s"),
        ("absent-folder", "directory"),
    ],
)
def test_slips_in_a_scenario(value, cause):
    with pytest.raises(InputError, match=cause):
        load("refuel", [f"perception.nozzle_model={value}"])


@pytest.mark.slow
def test_refuel_on_servers_is_the_same_run(server, tmp_path):
    overrides = [on_servers(part, server.rest, server.grpc) for part in ("nozzle", "adapter")]
    with Run(load("refuel")) as local, Run(load("refuel", overrides), out=tmp_path) as remote:
        expected, summary = local.drive(), remote.drive()
    assert summary.passed
    assert summary.metrics == expected.metrics
    assert summary.served_models["adapter-refiner"] == ["1"]
    assert load(tmp_path / "scenario.yaml").draw() == remote.episode.scenario


@pytest.mark.slow
def test_losing_the_last_server_is_a_safety_stop(peers, tmp_path):
    publish_model("helipad", tmp_path)
    with peers.twinyard_server(tmp_path, "--workers", 1) as server:

        def lose_it(tick):
            if tick.now_ns > 2e9:
                server.process.kill()

        with Run(load("payload", [on_servers("helipad", server.rest)])) as run:
            summary = run.drive([lose_it])
    assert (summary.ending, summary.exit_status) == ("safety_stop", 3)
    assert summary.reason.startswith("no server answers for the model helipad-detector")
