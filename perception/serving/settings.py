"""A server's options and limits. Light to import, for the command line."""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from ...core.errors import InputError

MAX_REPLY_BYTES = 256 << 20
MAX_IMAGE_PIXELS = 36_000_000  # An 8K frame fits.
MAX_VERSION_BYTES = 1 << 30
VERSION_NUMBER = re.compile(r"[0-9]{1,18}")


def served_name(model: str, network: str) -> str:
    """With a hyphen, which is the only mark that KServe allows in a name."""
    return f"{model}-{network}"


@dataclass(frozen=True)
class VersionPolicy:
    """TensorFlow Serving's: the latest few, all, or those listed."""

    latest: int | None = 1
    listed: frozenset[int] = frozenset()

    def candidates(self, versions: Iterable[int]) -> list[int]:
        """Best first. The first `latest` of them that load are served."""
        return sorted((v for v in versions if v in self.listed or not self.listed), reverse=True)


def read_policies(texts: Iterable[str]) -> dict[str | None, VersionPolicy]:
    """From `[MODEL=]POLICY`, by model. The key None is for every other model."""
    policies: dict[str | None, VersionPolicy] = {}
    for text in texts:
        model, _, rule = (part.strip() for part in text.rpartition("="))
        numbers = [part.strip() for part in rule.split(",")]
        if latest := re.fullmatch(r"latest(?::([1-9][0-9]{0,5}))?", rule.lower()):
            policy = VersionPolicy(int(latest[1] or 1))
        elif rule.lower() == "all":
            policy = VersionPolicy(None)
        elif all(map(VERSION_NUMBER.fullmatch, numbers)):
            policy = VersionPolicy(None, frozenset(map(int, numbers)))
        else:
            raise InputError(
                f"--versions {text}: should be latest, latest:N, all, or numbers such as 3,5, "
                "after an optional MODEL="
            )
        policies[model or None] = policy
    return policies


@dataclass(frozen=True, kw_only=True)
class ServerSettings:
    host: str = "127.0.0.1"
    http_port: int = 8501  # 0 takes any free port.
    grpc_port: int = 8500
    workers: int = max(2, min(os.cpu_count() or 1, 8))
    max_batch: int = 16  # Requests that a worker takes at once.
    batch_wait_ms: float = 2.0  # On a busy server, how long a request waits for others.
    max_queue: int = 256  # Requests that the server holds at once.
    max_wait_s: float = 5.0  # Once a request has queued this long, new ones are refused.
    max_request_mb: float = 32.0
    poll_s: float = 1.0
    stall_s: float = 30.0  # The longest that a worker, or a client's upload, may take.
    policies: Mapping[str | None, VersionPolicy] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not self.host.strip():  # Libraries take an empty host for every interface.
            raise InputError("the host is empty; 127.0.0.1 is this machine, 0.0.0.0 every network")
        if self.http_port == self.grpc_port != 0:
            raise InputError(f"REST and gRPC cannot share the port {self.http_port}")
        if not 0 <= self.batch_wait_ms <= 1000:
            raise InputError(f"batch_wait_ms must be from 0 to 1000, not {self.batch_wait_ms}")
        for name, most in _MOST.items():
            if not 0 < (value := getattr(self, name)) <= most:
                raise InputError(f"{name} must be above 0 and at most {most}, not {value}")

    @property
    def max_request_bytes(self) -> int:
        return int(self.max_request_mb * 2**20)

    def policy(self, model: str) -> VersionPolicy:
        return self.policies.get(model) or self.policies.get(None) or VersionPolicy()


_MOST = {
    "workers": 256,
    "max_batch": 1024,
    "max_queue": 100_000,
    "max_wait_s": 3600,
    "max_request_mb": 1024,
    "poll_s": 3600,
    "stall_s": 3600,
}
