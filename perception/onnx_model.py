"""Runs a stored network on one core."""

from pathlib import Path

import onnxruntime

from ..core.errors import InputError
from .crops import Tensor

FORMAT_KEY, FORMAT_VERSION = "twinyard_format", 1


class OnnxModel:
    def __init__(self, path: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = 4
        try:
            self._session = onnxruntime.InferenceSession(
                path.read_bytes(), options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # ONNX Runtime's errors share no base class.
            raise InputError(f"{path}: cannot load this model: {error}") from None
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        if (found := self.metadata.get(FORMAT_KEY)) != str(FORMAT_VERSION):
            raise InputError(
                f"{path}: model format {found}, but this Twinyard reads format {FORMAT_VERSION}; "
                "make models with `twinyard model train`"
            )

    def __call__(self, images: Tensor) -> Tensor:
        """Runs a batch of shape (n, channels, height, width)."""
        output: Tensor = self._session.run(None, {"images": images})[0]
        return output
