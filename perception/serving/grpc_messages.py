"""The Open Inference Protocol's gRPC messages, built from their field numbers.

They have a pool of their own, so another library's copy can be loaded beside them. Fields that
Twinyard does not use are left out; protobuf skips them.
"""

from collections.abc import Sequence
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from numpy.typing import NDArray

from ..onnx_model import Tensors, TensorSpec
from .refusals import BadRequest
from .tensors import add_once, from_bytes, from_values, header, read_header, to_bytes

SERVICE = "inference.GRPCInferenceService"

# Each field is its number, type and name. A star marks a list.
_FIELDS = {
    "ServerLiveRequest": "",
    "ServerLiveResponse": "1 bool live",
    "ServerReadyRequest": "",
    "ServerReadyResponse": "1 bool ready",
    "ServerMetadataRequest": "",
    "ServerMetadataResponse": "1 string name, 2 string version, 3 string* extensions",
    "ModelReadyRequest": "1 string name, 2 string version",
    "ModelReadyResponse": "1 bool ready",
    "ModelMetadataRequest": "1 string name, 2 string version",
    # Field 1000 is ours, well clear of the numbers that other servers have added.
    "ModelMetadataResponse": "1 string name, 2 string* versions, 3 string platform, "
    "4 Tensor* inputs, 5 Tensor* outputs, 1000 Entry* parameters",
    "ModelInferRequest": "1 string model_name, 2 string model_version, 3 string id, "
    "5 Tensor* inputs, 6 Wanted* outputs, 7 bytes* raw_input_contents",
    "ModelInferResponse": "1 string model_name, 2 string model_version, 3 string id, "
    "5 Tensor* outputs, 6 bytes* raw_output_contents",
    "Tensor": "1 string name, 2 string datatype, 3 int64* shape, 5 Contents contents",
    "Contents": "1 bool* bools, 2 int32* ints, 3 int64* longs, 4 uint32* uints, 5 uint64* ulongs, "
    "6 float* floats, 7 double* doubles, 8 bytes* strings",
    "Wanted": "1 string name",
    "Entry": "1 string key, 2 string value",
}


def _build() -> dict[str, Any]:
    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="inference", syntax="proto3")
    for name, fields in _FIELDS.items():
        message = file.message_type.add(name=name)
        for number, kind, key in map(str.split, filter(None, fields.split(","))):
            label = kinds.LABEL_REPEATED if kind.endswith("*") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=key, number=int(number), label=label)
            if (kind := kind.rstrip("*")) in _FIELDS:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return {
        name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name)) for name in _FIELDS
    }


MESSAGES = _build()


def write_tensors(tensors: Tensors) -> tuple[list[dict[str, Any]], list[bytes]]:
    """The entries and raw contents of a request or a reply."""
    specs = (TensorSpec(name, array.dtype, array.shape) for name, array in tensors.items())
    return list(map(header, specs)), list(map(to_bytes, tensors.values()))


def read_tensors(entries: Sequence[Any], raw: Sequence[bytes]) -> Tensors:
    if len(raw) not in (0, len(entries)):
        raise BadRequest(f"{len(entries)} tensors, but raw contents for {len(raw)}")
    tensors: dict[str, NDArray[Any]] = {}
    for index, entry in enumerate(entries):
        spec = read_header(entry.name, entry.datatype, list(entry.shape))
        if raw:
            array = from_bytes(spec, raw[index])
        else:
            filled = [values for _, values in entry.contents.ListFields()]
            values = list(filled[0]) if filled else []
            array = from_values(spec, values)
        add_once(tensors, spec.name, array)
    return tensors
