"""A network that runs on servers, with the same face as one that runs here."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from ...core.errors import InputError
from ..model_source import RemoteModel
from ..onnx_model import (
    ANY,
    FORMAT_KEY,
    Network,
    OnnxModel,
    Signature,
    Tensors,
    TensorSpec,
    check_format,
)
from .fleet import Fleet, Link, NoServer
from .refusals import Refusal
from .settings import served_name
from .tensors import header


class _WatchedMetadata(Mapping[str, str]):
    """Notes what a detector has read, since only those values must hold for later versions."""

    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values
        self.read: dict[str, str | None] = {}

    def __getitem__(self, key: str) -> str:
        self.read[key] = self._values.get(key)
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


class RemoteNetwork(Network):
    """Raises `DeviceError` when no server gives a usable answer, which stops a run safely."""

    def __init__(self, fleet: Fleet, model: RemoteModel, network: str) -> None:
        self._fleet = fleet
        self._name = served_name(model.name, network)
        self._version = "" if model.settings.version is None else str(model.settings.version)
        self._local_file = model.like / f"{network}.onnx"
        self._used = model.versions.setdefault(self._name, [])
        self._checked: dict[str, str] = {}  # The version last found fit, by server.
        try:
            found = fleet.ask(self._name, self._version, lambda _, link: self._describe(link))
        except NoServer as error:
            raise (InputError(str(error)) if error.unknown_model else error) from None
        self._metadata = _WatchedMetadata(found.metadata)
        self.signature = replace(found, metadata=self._metadata)
        check_format(self._metadata, self._name)

    def run(self, inputs: Tensors) -> Tensors:
        return self._fleet.ask(self._name, self._version, partial(self._infer, inputs))

    @cached_property
    def _local(self) -> Signature:
        return OnnxModel(self._local_file).signature

    def _describe(self, link: Link) -> Signature:
        """Other servers drop ONNX metadata. The recipe fixes it, so a local copy's serves."""
        stated = link.describe(self._name, self._version)
        if FORMAT_KEY in stated.metadata and stated.inputs and stated.outputs:
            return stated
        if stated.inputs and stated.outputs:
            _check_alike(stated, self._local)
        metadata = stated.metadata if FORMAT_KEY in stated.metadata else self._local.metadata
        return replace(self._local, metadata=metadata)

    def _infer(self, inputs: Tensors, address: str, link: Link) -> Tensors:
        version, outputs = link.infer(self._name, self._version, inputs)
        if self._checked.get(address) != version:
            self._check_version(self._describe(link), version)
            self._checked[address] = version
            if (label := version or "unstated") not in self._used:
                self._used.append(label)
        given = [TensorSpec(name, array.dtype, array.shape) for name, array in outputs.items()]
        pairs = _paired(given, self.signature.outputs)
        return {wanted.name: np.array(outputs[found.name]) for found, wanted in pairs}

    def _check_version(self, stated: Signature, version: str) -> None:
        _check_alike(stated, self.signature)
        for key, value in self._metadata.read.items():
            if (now := stated.metadata.get(key)) != value:
                raise Refusal(f"version {version} has {key} {now}, but this run began with {value}")


def _check_alike(given: Signature, wanted: Signature) -> None:
    _paired(given.inputs, wanted.inputs)
    _paired(given.outputs, wanted.outputs)


def _paired(
    given: Sequence[TensorSpec], wanted: Sequence[TensorSpec]
) -> list[tuple[TensorSpec, TensorSpec]]:
    """By name, or else in order: an exporter names outputs after layers, which pruning changes."""
    by_name = {spec.name: spec for spec in given}
    if all(spec.name in by_name for spec in wanted):
        given = [by_name[spec.name] for spec in wanted]
    if len(given) != len(wanted) or not all(map(_agree, given, wanted, strict=True)):
        found, needed = ([header(spec) for spec in side] for side in (given, wanted))
        raise Refusal(f"it is another network, with {found} in place of {needed}")
    return list(zip(given, wanted, strict=True))


def _agree(a: TensorSpec, b: TensorSpec) -> bool:
    return (a.dtype, len(a.shape)) == (b.dtype, len(b.shape)) and all(
        x == y or ANY in (x, y) for x, y in zip(a.shape, b.shape, strict=True)
    )
