"""One version of a model, loaded: its networks, and the way from an image to its findings."""

import base64
import binascii
import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from ...core.arrays import Image
from ...core.errors import InputError
from ...core.images import decode_image
from ..onnx_model import ANY, OnnxModel, Signature, Tensors, TensorSpec
from .refusals import BadRequest, Refusal, TooLarge
from .repository import network_files
from .settings import MAX_IMAGE_PIXELS, MAX_REPLY_BYTES
from .tensors import DATATYPES

IMAGE = TensorSpec("image", np.dtype(object), (1,))
PIXELS = TensorSpec("image", np.dtype(np.uint8), (ANY, ANY, 3))
WHOLE = ""  # In place of a network's name: the whole model, with its pre- and post-processing.

type Predictor = Callable[[Image], Tensors]
# Takes a version's folder and its networks' metadata. It is sent to workers, so it must pickle.
type Processing = Callable[[Path, Mapping[str, str]], Predictor | None]

_FORMATS = ("PNG", "JPEG", "WEBP", "BMP")
_TRIAL_SIDE = 128
_TRIAL_IMAGES = ((480, 640), (240, 320))


class Servable:
    def __init__(self, folder: Path, processing: Processing) -> None:
        self._folder = folder
        self._networks = {path.stem: OnnxModel(path) for path in network_files(folder)}
        stated = (pair for each in self._networks.values() for pair in each.metadata.items())
        try:
            self._predict = processing(folder, dict(stated))
        except (KeyError, TypeError, ValueError) as error:
            raise InputError(f"{folder}: its metadata cannot be used: {error!r}") from None

    def tried(self) -> dict[str, Signature]:
        """Runs everything once, and describes it. Raises `InputError` if something fails."""
        signatures = {name: network.signature for name, network in self._networks.items()}
        try:
            for name, network in self._networks.items():
                if (inputs := _trial_inputs(network.signature)) is not None:
                    outputs = network.run(inputs)
                    if not all(np.isfinite(each).all() for each in outputs.values()):
                        raise ValueError(f"{name}.onnx gives values that are not finite")
            if self._predict is not None:
                signatures[WHOLE] = Signature((IMAGE,), _findings(self._predict), {})
            for spec in (s for each in signatures.values() for s in each.inputs + each.outputs):
                if spec.dtype not in DATATYPES:
                    raise ValueError(f"the protocol has no type for {spec.name}, a {spec.dtype}")
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InputError(f"{self._folder}: fails on a blank input: {error}") from None
        return signatures

    def answer(self, network: str, requests: Sequence[Tensors]) -> list[Tensors | Refusal]:
        """The requests have equal shapes past their first axis. One's fault harms no other."""
        if len(requests) > 1 and network != WHOLE and self._networks[network].signature.batched:
            try:
                return [*self._joined(self._networks[network], requests)]
            except Exception:
                pass  # Running them singly shows whose fault it is.
        return [self._single(network, inputs) for inputs in requests]

    def _joined(self, network: OnnxModel, requests: Sequence[Tensors]) -> list[Tensors]:
        names = list(requests[0])
        outputs = network.run({n: np.concatenate([each[n] for each in requests]) for n in names})
        ends = np.cumsum([len(each[names[0]]) for each in requests]).tolist()
        if any(len(array) != ends[-1] for array in outputs.values()):
            raise ValueError("an output has no row for each input")
        return [
            {name: array[start:end] for name, array in outputs.items()}
            for start, end in zip([0, *ends], ends, strict=False)
        ]

    def _single(self, network: str, inputs: Tensors) -> Tensors | Refusal:
        try:
            if network != WHOLE:
                return _within_limit(self._networks[network].run(inputs))
            assert self._predict is not None
            return _within_limit(self._predict(_to_rgb(inputs[IMAGE.name])))
        except Refusal as refusal:
            return refusal
        except Exception as error:  # It passed its trial, so the input is the likely cause.
            return BadRequest(f"the model cannot run on this input: {str(error)[:300]}")


def _findings(predict: Predictor) -> tuple[TensorSpec, ...]:
    """Two sizes of image show which axes follow its size, as a mask's do."""
    first, second = (predict(np.full((*size, 3), 128, np.uint8)) for size in _TRIAL_IMAGES)

    def spec(name: str) -> TensorSpec:
        sides = zip(first[name].shape[1:], second[name].shape[1:], strict=True)
        return TensorSpec(name, first[name].dtype, (ANY, *(a if a == b else ANY for a, b in sides)))

    return tuple(map(spec, first))


def _within_limit(outputs: Tensors) -> Tensors:
    if sum(array.nbytes for array in outputs.values()) > MAX_REPLY_BYTES:
        raise TooLarge(f"the reply would be over {MAX_REPLY_BYTES >> 20} MB; send less at once")
    return outputs


def _trial_inputs(signature: Signature) -> Tensors | None:
    """None where free axes may have to agree in some way that the file does not state."""
    if len(signature.inputs) > 1 and any(ANY in spec.shape[1:] for spec in signature.inputs):
        return None
    return {
        spec.name: np.ones(
            [n if n != ANY else _TRIAL_SIDE if axis else 1 for axis, n in enumerate(spec.shape)],
            spec.dtype,
        )
        for spec in signature.inputs
    }


def _to_rgb(image: NDArray[Any]) -> Image:
    if image.dtype != object:
        return image
    encoded = image.item()
    try:
        if isinstance(encoded, str):  # JSON holds no bytes.
            encoded = base64.b64decode(encoded)
        with warnings.catch_warnings(action="ignore"):
            width, height = PIL.Image.open(io.BytesIO(encoded), formats=_FORMATS).size
    except PIL.Image.DecompressionBombError:
        width = height = MAX_IMAGE_PIXELS
    except binascii.Error, ValueError, OSError:
        cause = "should be a PNG, JPEG, WebP or BMP file, in base64 if it is in JSON"
        raise BadRequest(f"'image': {cause}") from None
    if width * height > MAX_IMAGE_PIXELS:  # Known from the header, before any memory is spent.
        raise TooLarge(f"'image': has more than {MAX_IMAGE_PIXELS} pixels")
    return decode_image(encoded, "'image'")
