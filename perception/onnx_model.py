"""Runs a stored network on one core."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.errors import InputError

FORMAT_KEY, FORMAT_VERSION = "twinyard_format", 1
ANY = -1  # The length of a free axis.

type Tensors = Mapping[str, NDArray[Any]]

_ONNX_TYPES = {"float": "float32", "double": "float64", "string": "object"}


@dataclass(frozen=True)
class TensorSpec:
    name: str
    dtype: np.dtype[Any]
    shape: tuple[int, ...]

    def fits(self, shape: tuple[int, ...]) -> bool:
        return len(shape) == len(self.shape) and all(
            wanted in (ANY, given) for wanted, given in zip(self.shape, shape, strict=True)
        )


@dataclass(frozen=True)
class Signature:
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    metadata: Mapping[str, str]
    batched: bool = False  # Every first axis is the batch, so requests can be joined along it.


class Network(ABC):
    """A network, whether it runs in this process or on a server."""

    signature: Signature

    @property
    def metadata(self) -> Mapping[str, str]:
        return self.signature.metadata

    @abstractmethod
    def run(self, inputs: Tensors) -> Tensors:
        """Every output by name, in the network's order."""

    def __call__(self, *inputs: NDArray[Any]) -> NDArray[np.float32]:
        """The first output, for inputs in the network's order."""
        names = (spec.name for spec in self.signature.inputs)
        return next(iter(self.run(dict(zip(names, inputs, strict=True))).values()))


class OnnxModel(Network):
    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                path.read_bytes(), options, providers=["CPUExecutionProvider"]
            )
            inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
            self.signature = Signature(
                _specs(inputs),
                _specs(outputs),
                self._session.get_modelmeta().custom_metadata_map,
                batched=all(each.shape[:1] == ["batch"] for each in (*inputs, *outputs)),
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InputError(f"{path}: cannot load this model: {error}") from None
        check_format(self.metadata, str(path))
        self._names = [spec.name for spec in self.signature.outputs]

    def run(self, inputs: Tensors) -> Tensors:
        return dict(zip(self._names, self._session.run(self._names, inputs), strict=True))


def check_format(metadata: Mapping[str, str], origin: str) -> None:
    if (found := metadata.get(FORMAT_KEY)) != str(FORMAT_VERSION):
        raise InputError(
            f"{origin}: model format {found}, but this Twinyard reads format {FORMAT_VERSION}; "
            "make models with `twinyard model train`"
        )


def _specs(nodes: Iterable[Any]) -> tuple[TensorSpec, ...]:
    def spec(node: Any) -> TensorSpec:
        element = node.type.removeprefix("tensor(").removesuffix(")")
        shape = tuple(side if isinstance(side, int) else ANY for side in node.shape)
        return TensorSpec(node.name, np.dtype(_ONNX_TYPES.get(element, element)), shape)

    return tuple(map(spec, nodes))
