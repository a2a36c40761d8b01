"""The model server under load, on loopback: `python benchmarks/serving.py [PART]...`.

churn       32 clients through three version swaps, a corrupt model and a killed worker
refusals    how quickly overload and oversized requests are turned away
throughput  beside MLServer, for the same network, requests and clients
"""

import argparse
import asyncio
import json
import os
import shutil
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack
from pathlib import Path

import aiohttp
import grpc
import numpy as np
import onnx
import psutil
import uvloop

from twinyard.assets.shipped import shipped_model
from twinyard.perception.onnx_model import OnnxModel
from twinyard.perception.serving import grpc_messages, rest_bodies
from twinyard.scenarios.models import make_dataset
from twinyard.scenarios.serving import publish_model

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/perception/serving/peers"))
from servers import mlserver, twinyard_server

CLIENTS = 32
NETWORK = "helipad-detector"
SHIPPED = shipped_model("helipad") / "detector.onnx"
# What a 320 x 240 frame becomes. Each client has its own, so a reply sent astray is noticed.
INPUTS = np.random.default_rng(0).normal(size=(CLIENTS, 1, 1, 96, 128)).astype(np.float32)
MLSERVER_SETUPS = {
    "in one process": {},
    "2 workers": {"workers": 2},
    "batches of 16": {"batch": 16},
    "2 workers, batches of 16": {"workers": 2, "batch": 16},
}


async def client(stack, server, transport, images):
    """A function that sends one request on this client's own connection, with no retries."""
    inputs = {"images": images}
    if transport == "grpc":
        options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
        channel = grpc.aio.insecure_channel(server.grpc.removeprefix("grpc://"), options)
        await stack.enter_async_context(channel)
        call = channel.unary_unary(f"/{grpc_messages.SERVICE}/ModelInfer")
        entries, raw = grpc_messages.write_tensors(inputs)
        request = grpc_messages.MESSAGES["ModelInferRequest"](
            model_name=NETWORK, inputs=entries, raw_input_contents=raw
        ).SerializeToString()

        async def over_grpc():
            message = await call(request, timeout=30)
            reply = grpc_messages.MESSAGES["ModelInferResponse"].FromString(message)
            outputs = grpc_messages.read_tensors(reply.outputs, reply.raw_output_contents)
            return reply.model_version, outputs

        return over_grpc
    session = await stack.enter_async_context(aiohttp.ClientSession())
    binary = transport == "binary"
    document = {"parameters": {"binary_data_output": True}} if binary else {}
    body, headers = rest_bodies.write_body(document, "inputs", inputs, inputs if binary else ())
    url = f"{server.rest}/v2/models/{NETWORK}/infer"

    async def over_rest():
        async with session.post(url, data=body, headers=headers, raise_for_status=True) as reply:
            length = reply.headers.get(rest_bodies.JSON_LENGTH)
            answer, outputs = rest_bodies.read_body(await reply.read(), length, "outputs")
        return answer["model_version"], outputs

    return over_rest


def cpu_s(server):
    main = psutil.Process(server.process.pid)
    return sum(sum(each.cpu_times()[:2]) for each in [main, *main.children(recursive=True)])


async def load(server, transports, seconds, files, beside=None):
    """Every client asks again as soon as it is answered. Answers are held against local runs."""
    networks = {version: OnnxModel(path) for version, path in files.items()}
    expected = {version: [net(each) for each in INPUTS] for version, net in networks.items()}
    answers, faults, waits_s = Counter(), Counter(), []

    async def work(index, ask):
        newest = 0
        while (began_s := time.perf_counter()) < start_s + seconds:
            try:
                version, outputs = await ask()
            except (aiohttp.ClientError, grpc.RpcError, TimeoutError) as error:
                faults[f"lost: {error!r}"[:200]] += 1
                continue
            waits_s.append(time.perf_counter() - began_s)
            (output,) = outputs.values()
            answers[version] += 1
            faults["wrong"] += int(abs(output - expected[version][index]).max() > 1e-3)
            faults["older than the last"] += int(version) < newest
            newest = int(version)

    async with AsyncExitStack() as stack:
        asks = [
            await client(stack, server, transports[index % len(transports)], images)
            for index, images in enumerate(INPUTS)
        ]
        await asyncio.gather(*(ask() for ask in asks))
        start_s, spent_s = time.perf_counter(), cpu_s(server)
        events = [asyncio.to_thread(beside)] if beside else []
        await asyncio.gather(*map(work, range(CLIENTS), asks, strict=True), *events)
        took_s, spent_s = time.perf_counter() - start_s, cpu_s(server) - spent_s
    return {
        "answered": dict(answers),
        "faults": dict(+faults),
        "per_s": round(len(waits_s) / took_s),
        "server_cpu_ms": round(1e3 * spent_s / len(waits_s), 2),
        "wait_ms_p50_p99_max": np.percentile(np.array(waits_s) * 1e3, [50, 99, 100])
        .round(1)
        .tolist(),
    }


def variant(folder, shift):
    """The shipped network with a mark on its objectness, which tells its answers from another's."""
    model = onnx.load(SHIPPED)
    last = next(node for node in model.graph.node if model.graph.output[0].name in node.output)
    bias = next(each for each in model.graph.initializer if each.name == last.input[2])
    values = onnx.numpy_helper.to_array(bias).copy()
    values[0] += shift
    bias.CopyFrom(onnx.numpy_helper.from_array(values, bias.name))
    folder.mkdir()
    onnx.save(model, folder / SHIPPED.name)
    return folder / SHIPPED.name


def churn(repository, seconds):
    scratch, test = repository.parent, repository.parent / "test"
    make_dataset("helipad", test, frames=10, seed=1)
    files = {"1": SHIPPED} | {str(n): variant(scratch / str(n), 0.005 * n) for n in (2, 3, 4)}

    def swap(version):
        outcome = publish_model("helipad", repository, files[version].parent, test)
        assert outcome.version == int(version), outcome

    def corrupt():
        (repository / "helipad/5").mkdir()
        (repository / "helipad/5" / SHIPPED.name).write_bytes(SHIPPED.read_bytes()[:50_000])

    def events():
        start_s = time.monotonic()
        steps = [lambda: swap("2"), lambda: swap("3"), kill, lambda: swap("4"), corrupt]
        for index, step in enumerate(steps, start=1):
            time.sleep(max(0, start_s + seconds * index / 6 - time.monotonic()))
            step()

    def kill():
        os.kill(server.workers()[0], signal.SIGKILL)

    with twinyard_server(repository, "--workers", 2) as server:
        result = uvloop.run(load(server, ("binary", "grpc", "json"), seconds, files, events))
        status = server.request("/v1/models/helipad")[1]["model_version_status"]
        result["states"] = {
            s["version"]: f"{s['state']} {s['status']['error_code']}" for s in status
        }
        result["worker_restarts"] = server.metric("worker_restarts_total")
        batched = server.metric("batched_requests_total")
        result["mean_batch"] = round(batched / server.metric("batches_total"), 1)
    for number in "2345":
        shutil.rmtree(repository / "helipad" / number)
    return result


def refusals(repository):
    """With the workers paused, so that the queue is full whatever the machine's speed."""

    async def timed(ask):
        start_s = time.perf_counter()
        try:
            await ask()
            outcome = "answered"
        except aiohttp.ClientResponseError as error:
            outcome = f"HTTP {error.status}"
        except grpc.RpcError as error:
            outcome = f"gRPC {error.code().name}"
        return outcome, 1e3 * (time.perf_counter() - start_s)

    async def series(ask, count):
        outcomes, times_ms = zip(*[await timed(ask) for _ in range(count)], strict=True)
        return {
            **Counter(outcomes),
            "ms_p50_max": np.percentile(times_ms, [50, 100]).round(1).tolist(),
        }

    async def measure():
        results, huge = {}, np.zeros((1, 1, 4096, 4096), np.float32)
        async with AsyncExitStack() as stack:
            asks = {t: await client(stack, server, t, INPUTS[0]) for t in ("binary", "grpc")}
            for transport in asks:
                ask = await client(stack, server, transport, huge)
                results[f"64 MB, {transport}"] = await series(ask, 5)
            for pid in (workers := server.workers()):
                os.kill(pid, signal.SIGSTOP)
            held = asyncio.gather(*(timed(asks["grpc"]) for _ in range(256)))
            while server.metric("requests_held") < 256:
                await asyncio.sleep(0.05)
            for transport, ask in asks.items():
                results[f"queue full, {transport}"] = await series(ask, 100)
            for pid in workers:
                os.kill(pid, signal.SIGCONT)
            results["those in the queue"] = Counter(outcome for outcome, _ in await held)
        return results

    with twinyard_server(repository, "--workers", 2) as server:
        return uvloop.run(measure())


def throughput(repository, seconds):
    """The two take turns, so that a change in the machine's load falls on both."""

    def measure(server, transport):
        result = uvloop.run(load(server, [transport], seconds, {"1": SHIPPED}))
        del result["answered"]
        return result

    results, ratios = {}, {"grpc": [], "json": []}
    with twinyard_server(repository, "--workers", 2) as ours:
        for label, setup in MLSERVER_SETUPS.items():
            with mlserver({NETWORK: SHIPPED}, **setup) as theirs:
                for transport, found in ratios.items():
                    mine = results[f"{transport}, Twinyard, beside {label}"] = measure(
                        ours, transport
                    )
                    other = results[f"{transport}, MLServer, {label}"] = measure(theirs, transport)
                    found.append(round(mine["per_s"] / other["per_s"], 2))
        results["binary, Twinyard (MLServer has none)"] = measure(ours, "binary")
    return results | {"least ratio": {transport: min(each) for transport, each in ratios.items()}}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("parts", nargs="*", default=["churn", "refusals", "throughput"])
    parser.add_argument("--churn-s", type=float, default=60)
    parser.add_argument("--throughput-s", type=float, default=5)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        publish_model("helipad", repository := Path(scratch, "models"))
        parts = {
            "churn": lambda: churn(repository, options.churn_s),
            "refusals": lambda: refusals(repository),
            "throughput": lambda: throughput(repository, options.throughput_s),
        }
        for part in options.parts:
            print(f"{part}, with a load average of {os.getloadavg()[0]:.1f} before it")
            for key, value in parts[part]().items():
                print(f"  {key}: {json.dumps(value)}", flush=True)


if __name__ == "__main__":
    main()
