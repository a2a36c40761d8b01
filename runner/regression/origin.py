"""What a run came from, as flat text, so that a failure can say what has changed since."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ...scenarios.schema import Scenario
from ..verdict import Summary

_MOST_LISTED = 12


def origin_of(scenario: Scenario, summary: Summary | None) -> dict[str, str]:
    tree = scenario.model_dump(by_alias=True, exclude={"regress", "require", "record"})
    if summary is not None:
        tree["versions"] = summary.versions
        tree["models"] = {name: digest[:12] for name, digest in summary.models.items()}
    return dict(_flat(tree, ""))


def _flat(tree: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(tree, dict | list | tuple):
        for part, child in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _flat(child, f"{key}.{part}" if key else str(part))
    elif isinstance(tree, Path):
        yield key, tree.name  # The folders above it differ between checkouts.
    else:
        yield key, f"{tree:.10g}" if isinstance(tree, float) else str(tree)


def changes(before: Mapping[str, str], after: Mapping[str, str]) -> list[str]:
    found = [
        f"{key}: {before.get(key, 'absent')} -> {after.get(key, 'absent')}"
        for key in {**before, **after}
        if before.get(key) != after.get(key)
    ]
    more = len(found) - _MOST_LISTED
    return found[:_MOST_LISTED] + [f"and {more} more"] * (more > 0)
