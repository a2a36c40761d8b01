"""Watches a repository, and decides which versions are served.

A new version takes over only after a trial in a process of its own. The server works from
private copies, so nothing that happens in the repository can harm a version in service.
"""

import asyncio
import logging
import shutil
import tempfile
import weakref
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from ...core.errors import InputError
from ..onnx_model import Signature
from .refusals import NotFound, Refusal, quoted
from .repository import (
    MANIFEST,
    Fingerprint,
    copy_networks,
    fingerprint,
    model_folders,
    version_folders,
)
from .servable import WHOLE, Processing
from .settings import VERSION_NUMBER, ServerSettings, served_name
from .worker import Worker, WorkerLost

log = logging.getLogger(__name__)


@dataclass(eq=False)
class Version:
    number: int
    copy: Path  # Deleted once the last request that holds this object has been answered.
    processing: Processing
    fingerprint: Fingerprint
    signatures: Mapping[str, Signature] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Endpoint:
    """What a request runs: one network of one version, or the whole of it."""

    name: str
    model: str
    version: Version
    network: str

    @property
    def signature(self) -> Signature:
        return self.version.signatures[self.network]


@dataclass
class _Model:
    served: dict[int, Version] = field(default_factory=dict)
    failed: dict[int, tuple[Fingerprint, str]] = field(default_factory=dict)
    retired: set[int] = field(default_factory=set)
    seen: dict[int, Fingerprint] = field(default_factory=dict)  # At the last poll.


class Catalogue:
    def __init__(
        self,
        repository: Path,
        processing_of: Callable[[str], Processing],
        settings: ServerSettings,
        scratch: Path,
    ) -> None:
        self._repository, self._processing_of = repository, processing_of
        self._settings, self._scratch = settings, scratch
        self._models: dict[str, _Model] = {}
        self._complaints: dict[str, str] = {}
        self.endpoints: dict[str, dict[int, Endpoint]] = {}

    def find(self, name: str, version: str = "") -> Endpoint:
        """With no version, the newest that is served."""
        if not (versions := self.endpoints.get(name)):
            served = ", ".join(list(self.endpoints)[:50]) or "nothing"
            raise NotFound(f"no model is served as {quoted(name)}; this server has {served}")
        number = int(version) if VERSION_NUMBER.fullmatch(version) else -1
        if version and number not in versions:
            served = ", ".join(map(str, sorted(versions)))
            raise NotFound(f"{name} is not served at version {quoted(version)}, only at {served}")
        return versions[number if version else max(versions)]

    def states(self, name: str) -> dict[int, tuple[bool, str]]:
        """Each known version, newest first: whether it is served, and why it failed if it did."""
        model = self._models.get(name)
        if not (model and (model.served or model.failed)):
            model = self._models[self.find(name).model]
        numbers = sorted({*model.served, *model.failed, *model.retired}, reverse=True)
        return {n: (n in model.served, model.failed.get(n, ((), ""))[1]) for n in numbers}

    async def watch(self) -> None:
        while True:
            await asyncio.sleep(self._settings.poll_s)
            await self.poll()

    async def poll(self, *, starting: bool = False) -> None:
        try:
            folders = await asyncio.to_thread(model_folders, self._repository)
        except OSError as error:
            self._complain("", f"{self._repository}: {error.strerror}; serving what is loaded")
            return
        self._complain("", "")
        for name in self._models.keys() - folders.keys():
            log.info("%s: its folder has gone, so it is no longer served", name)
            del self._models[name]
            self._list_endpoints()
        for name, folder in folders.items():
            try:
                await self._update(name, folder, starting)
            except OSError as error:
                self._complain(name, f"{folder}: {error.strerror}; serving what is loaded")

    async def _update(self, name: str, folder: Path, starting: bool) -> None:
        model, policy = self._models.setdefault(name, _Model()), self._settings.policy(name)
        folders = await asyncio.to_thread(version_folders, folder)
        candidates = policy.candidates(folders)
        lacking = "numbered version folder" if not folders else "version that --versions lists"
        self._complain(name, "" if candidates else f"{folder}: has no {lacking}")
        chosen: dict[int, Version] = {}
        for number in candidates:
            if len(chosen) == policy.latest:
                break
            if version := await self._loaded(name, number, folders[number], starting):
                chosen[number] = version
        model.failed = {n: each for n, each in model.failed.items() if n in folders}
        model.seen = {n: each for n, each in model.seen.items() if n in folders}
        if (chosen or not candidates) and chosen != model.served:
            model.retired = {*model.retired, *model.served} & (folders.keys() - chosen.keys())
            model.served = chosen
            log.info("%s: serving version %s", name, ", ".join(map(str, chosen)) or "none")
            self._list_endpoints()

    async def _loaded(self, name: str, number: int, folder: Path, starting: bool) -> Version | None:
        """The version as it is on disk if that loads, or else as it was when it last did."""
        model = self._models[name]
        files, serving = await asyncio.to_thread(fingerprint, folder), model.served.get(number)
        # A folder with no manifest may be a copy under way, so it has to stand still for a poll.
        settled = (
            starting or model.seen.get(number) == files or any(f[0] == MANIFEST for f in files)
        )
        model.seen[number] = files
        failed = number in model.failed and model.failed[number][0] == files
        if failed or not settled or (serving and serving.fingerprint == files):
            return serving
        copy = Path(tempfile.mkdtemp(dir=self._scratch))
        version = Version(number, copy, self._processing_of(name), files)
        weakref.finalize(version, shutil.rmtree, copy, ignore_errors=True)
        try:
            await asyncio.to_thread(copy_networks, folder, copy)
            version.signatures = await self._trial(version)
        except (InputError, WorkerLost, Refusal) as error:
            short = f"{name}/{folder.name}"  # Clients read this, and need not know the paths.
            cause = str(error).replace(str(copy), short).replace(str(folder), short)
            model.failed[number] = files, cause
            log.warning("%s: version %d is refused: %s", name, number, cause)
            return serving
        model.failed.pop(number, None)
        return version

    async def _trial(self, version: Version) -> Mapping[str, Signature]:
        worker = await Worker.start()
        try:
            outcome = await worker.call(
                version.copy, version.processing, None, self._settings.stall_s
            )
        finally:
            worker.close()
        if isinstance(outcome, Refusal):
            raise Refusal(str(outcome))
        return dict(outcome)

    def _list_endpoints(self) -> None:
        endpoints: dict[str, dict[int, Endpoint]] = {}
        for model_name, model in self._models.items():
            for number, version in model.served.items():
                names = {served_name(model_name, n): n for n in version.signatures if n != WHOLE}
                if WHOLE in version.signatures:
                    names[model_name] = WHOLE
                elif len(names) == 1:
                    (names[model_name],) = names.values()
                for name, network in names.items():
                    if name == model_name or name not in self._models:  # A folder's name wins.
                        endpoint = Endpoint(name, model_name, version, network)
                        endpoints.setdefault(name, {})[number] = endpoint
        self.endpoints = dict(sorted(endpoints.items()))

    def _complain(self, subject: str, message: str) -> None:
        if message and self._complaints.get(subject) != message:
            log.warning("%s", message)
        self._complaints[subject] = message
