"""Runs the guard process on the robot's own computer, with its pipes carried by SSH."""

import pickle
from importlib import metadata
from typing import Annotated, Any

from pydantic import Field

from ...core import errors, messages
from ...core.images import decode_image
from ...core.messages import Frame
from ...core.settings import Section
from ..pipe import module_command
from ..settings import Port

_SSH_OPTIONS = "BatchMode=yes ConnectTimeout=10 ServerAliveInterval=1 ServerAliveCountMax=3"
_PACKAGE = __package__.rpartition(".")[0]
_ALLOWED = {
    f"{_PACKAGE}.safety.protocol": {"Period", "Report"},
    f"{_PACKAGE}.link_check": {"LinkHealth"},
    __name__: {"_unpacked"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.numeric": {"_frombuffer"},
    "numpy._core.multiarray": {"_reconstruct", "scalar"},
    errors.__name__: {"TwinyardError", "InputError", "DeviceError"},
    messages.__name__: {
        name
        for name, each in vars(messages).items()
        if isinstance(each, type) and issubclass(each, messages.Message)
    },
}


class GuardHost(Section):
    ssh: Annotated[str, Field(pattern=r"^[A-Za-z0-9_][A-Za-z0-9_.@-]{0,252}$")]
    """`HOST` or `USER@HOST`, which must take your key with no prompt. There is no default."""
    port: Port | None = None
    """SSH's, if your own SSH settings do not give it."""
    python: Annotated[str, Field(pattern=r"^[A-Za-z0-9_/~][A-Za-z0-9_./+-]{0,199}$")] = "python3"
    """The interpreter there that has this same version of Twinyard."""

    def command(self, module: str) -> list[str]:
        options = [word for option in _SSH_OPTIONS.split() for word in ("-o", option)]
        options += ["-p", str(self.port)] if self.port else []
        return ["ssh", "-T", *options, "--", self.ssh, *module_command(module, self.python)]


def version() -> str:
    return metadata.version("twinyard")


class FramePacker(pickle.Pickler):
    """Sends pictures as JPEG: raw ones would fill a Wi-Fi link, and make every period late."""

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, Frame):
            return NotImplemented
        from ..camera.jpeg import to_jpeg

        return _unpacked, (obj.captured_ns, obj.delivered_ns, to_jpeg(obj.rgb), obj.depth_m)


def _unpacked(captured_ns: int, delivered_ns: int, jpeg: bytes, depth_m: Any) -> Frame:
    rgb = decode_image(jpeg, "a frame from the robot")
    return Frame(captured_ns=captured_ns, delivered_ns=delivered_ns, rgb=rgb, depth_m=depth_m)


class ReadingsOnly(pickle.Unpickler):
    """What comes from another computer may build readings and reports, and call nothing else."""

    def find_class(self, module_name: str, global_name: str, /) -> Any:
        if global_name not in _ALLOWED.get(module_name, ()):
            raise pickle.UnpicklingError(f"{module_name}.{global_name} is not a reading")
        return super().find_class(module_name, global_name)
