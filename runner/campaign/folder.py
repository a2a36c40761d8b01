"""A campaign's folder: its plan, and one file for each run that has ended."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import ValidationError

from ...core.errors import InputError
from ...core.whole_file import PARTIAL, write_whole
from ...core.yaml_file import to_yaml
from ..run_folder import SCENARIO, SUMMARY
from ..verdict import Summary
from .plan import VERSION, Plan, differences

PLAN = "campaign.json"
TABLE = "runs.csv"
WORST = "worst.yaml"
_LOCK = "campaign.lock"


@dataclass(frozen=True)
class StoredRun:
    variant: int  # An index into the plan's variants.
    number: int  # Its seed or, in a hunt, its place in the search.
    summary: Summary


@dataclass(frozen=True)
class Campaign:
    folder: Path
    plan: Plan

    @classmethod
    def read(cls, folder: str | Path) -> Self:
        """Finished or not."""
        path = Path(folder, PLAN)
        try:
            data = json.loads(path.read_bytes())
            stated = data.get("version") if isinstance(data, dict) else None
            if isinstance(stated, int) and stated > VERSION:
                cause = f"version {stated} is newer than this Twinyard reads ({VERSION})"
                raise InputError(f"{path}: {cause}; upgrade Twinyard")
            return cls(Path(folder), Plan.model_validate(data))
        except OSError as error:
            raise InputError(f"{path}: cannot be read: {error.strerror}") from None
        except ValidationError as error:
            first = error.errors()[0]
            cause = "".join(f"{part}: " for part in first["loc"]) + first["msg"]
        except (ValueError, RecursionError) as error:
            cause = str(error)
        raise InputError(f"{path}: is not a campaign's plan: {cause}")

    def runs(self, variant: int | None = None) -> Iterator[StoredRun]:
        """Those that have ended, in order, read one at a time: of one variant, or of all."""
        for index in range(len(self.plan.variants)) if variant is None else [variant]:
            for number in self.plan.numbers:
                if (path := self.run_file(index, number)).exists():
                    yield StoredRun(index, number, Summary.read(path))

    def command(self, run: StoredRun) -> str:
        """The shell command that repeats a run, and records it."""
        values = run.summary.drawn if self.plan.hunt else None
        return self.plan.variants[run.variant].command(run.summary.seed, values)

    def variant_folder(self, variant: int) -> Path:
        return self.folder / f"variant-{variant}"

    def run_file(self, variant: int, number: int) -> Path:
        stem = "trial" if self.plan.hunt else "seed"
        return self.variant_folder(variant) / f"{stem}-{number}.json"


@contextmanager
def claimed(folder: Path, plan: Plan) -> Iterator[Campaign]:
    """Take a new or empty folder, or that of the same campaign, and keep other processes out."""
    from filelock import FileLock, Timeout

    lock = FileLock(folder / _LOCK, blocking=False)
    try:
        try:
            _check_is_free(folder)
            folder.mkdir(parents=True, exist_ok=True)
            lock.acquire()
            campaign = _begin(folder, plan)
        except Timeout:
            raise InputError(f"{folder}: another campaign is running in it") from None
        except OSError as error:
            raise InputError(f"{folder}: cannot be written: {error.strerror}") from None
        yield campaign
    finally:
        lock.release()


def _check_is_free(folder: Path) -> None:
    names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if PLAN not in names and any(name != _LOCK and not name.endswith(PARTIAL) for name in names):
        raise InputError(f"{folder}: is neither empty nor a campaign's folder; name another")


def _begin(folder: Path, plan: Plan) -> Campaign:
    if (folder / PLAN).exists():
        changed = differences(Campaign.read(folder).plan.identity(), plan.identity())
        if changed and any(folder.glob("variant-*/*.json")):
            raise InputError(
                f"{folder}: holds the results of another campaign, which differs in {changed}; "
                "name another folder"
            )
    for name in (SUMMARY, TABLE):  # Made afresh from the runs' files once they are all there.
        (folder / name).unlink(missing_ok=True)
    write_whole(folder / PLAN, plan.model_dump_json(indent=2) + "\n")
    campaign = Campaign(folder, plan)
    for index, variant in enumerate(plan.variants):
        campaign.variant_folder(index).mkdir(exist_ok=True)
        header = "# The scenario as the campaign ran it. With a run's seed, it repeats that run.\n"
        write_whole(campaign.variant_folder(index) / SCENARIO, header + to_yaml(variant.settings))
    return campaign
