"""How a scenario names a model: a folder, or the servers that hold it."""

from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, DirectoryPath, Field

from ..core.settings import Integer, Positive, Section

MODEL_NAME = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}"
MAX_SERVERS = 64

_FORMS = "http://HOST:PORT, https://HOST:PORT, grpc://HOST:PORT or grpcs://HOST:PORT"


def _checked_address(address: str) -> str:
    try:
        parts = urlsplit(address)
        port = parts.port
        (parts.hostname or "").encode("idna")
    except ValueError:
        raise ValueError(f"should be {_FORMS}") from None
    if "@" in parts.netloc:
        raise ValueError("holds a user name, which would be copied into every run's folder")
    whole = parts.scheme in ("http", "https") or (
        parts.scheme in ("grpc", "grpcs") and port and not parts.path.strip("/")
    )
    plain = all("!" <= letter <= "~" and letter not in "?#" for letter in address)
    if not (whole and plain and parts.hostname and port != 0):
        raise ValueError(f"should be {_FORMS}")
    return address.rstrip("/")


def _not_empty(servers: tuple[str, ...]) -> tuple[str, ...]:
    if not servers:
        raise ValueError("needs at least one address")
    return servers


class ServedModel(Section):
    """A model on servers that speak the Open Inference Protocol."""

    servers: Annotated[
        tuple[Annotated[str, AfterValidator(_checked_address)], ...],
        Field(max_length=MAX_SERVERS),
        AfterValidator(_not_empty),
    ]
    """Addresses, as `http://`, `https://`, `grpc://` or `grpcs://`. The healthy ones take turns."""
    name: Annotated[str, Field(pattern=f"^{MODEL_NAME}$")] | None = None
    """What the servers call the model, if that is not its own name."""
    version: Annotated[Integer, Field(ge=0, lt=2**63)] | None = None
    """The only version to use. Left out, the run follows the servers' newest."""
    like: DirectoryPath | None = None
    """A local copy of the model, to describe it if its servers do not. Default: the shipped one."""
    timeout_s: Annotated[Positive, Field(le=60)] = 2.0
    """How long one server may take to answer before the next is asked."""


ModelChoice = DirectoryPath | ServedModel | None  # None is the shipped model.
