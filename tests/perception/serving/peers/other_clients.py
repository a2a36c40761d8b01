"""Runs beside `tritonclient` and `ovmsclient`: `other_clients.py REST GRPC IMAGE` prints JSON."""

import json
import sys
from pathlib import Path

import numpy as np
import ovmsclient
import tritonclient.grpc
import tritonclient.http
from tritonclient.grpc import service_pb2, service_pb2_grpc
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

rest, rpc = (address.partition("://")[2] for address in sys.argv[1:3])
TOY = {"values": np.float32([[1, 2], [3, 4]]), "index": np.int64([2, 0])}
IMAGE = {"image": np.array([Path(sys.argv[3]).read_bytes()], object)}


def triton(module, address, options, **packing):
    client = module.InferenceServerClient(address)

    def infer(model, tensors, output, **form):
        inputs = []
        for name, array in tensors.items():
            inputs.append(module.InferInput(name, array.shape, np_to_triton_dtype(array.dtype)))
            inputs[-1].set_data_from_numpy(array, **form)
        wanted = [module.InferRequestedOutput(output, **form)] if form else None
        return client.infer(model, inputs, outputs=wanted, **options).as_numpy(output).tolist()

    try:
        infer("absent", TOY, "scaled")
    except InferenceServerException as error:
        refusal = error.message()
    as_json = {"as_json": True} if module is tritonclient.grpc else {}
    return {
        "ready": [
            client.is_server_live(),
            client.is_server_ready(),
            client.is_model_ready("toy", "7"),
            client.is_model_ready("absent"),
        ],
        "server": client.get_server_metadata(**as_json)["name"],
        "inputs": [each["name"] for each in client.get_model_metadata("toy", **as_json)["inputs"]],
        "scaled": infer("toy", TOY, "scaled", **packing),
        "boxes": infer("helipad", IMAGE, "boxes"),
        "refusal": refusal,
    }


def typed_contents():
    request = service_pb2.ModelInferRequest(model_name="toy")
    values = request.inputs.add(name="values", datatype="FP32", shape=[1, 2])
    values.contents.fp32_contents.extend([1, 2])
    request.inputs.add(name="index", datatype="INT64", shape=[1]).contents.int64_contents.append(1)
    stub = service_pb2_grpc.GRPCInferenceServiceStub(tritonclient.grpc.grpc.insecure_channel(rpc))
    return tritonclient.grpc.InferResult(stub.ModelInfer(request)).as_numpy("picked").tolist()


ovms = ovmsclient.make_http_client(rest)
results = {
    "triton": [
        triton(tritonclient.http, rest, {}),
        triton(tritonclient.http, rest, {}, binary_data=False),
        triton(tritonclient.http, rest, {"request_compression_algorithm": "gzip"}),
        triton(tritonclient.grpc, rpc, {}),
    ],
    "typed": typed_contents(),
    "status": ovms.get_model_status("toy"),
    "metadata": ovms.get_model_metadata("toy")["inputs"],
    "scaled": ovms.predict(TOY, "toy")["scaled"].tolist(),
    "maps": ovms.predict({"images": np.ones((1, 1, 32, 64), "f")}, "helipad-detector").shape,
}
print(json.dumps(results))
