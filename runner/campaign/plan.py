"""What a campaign is to run, as `campaign.json` holds it."""

import itertools
import json
import os
import shlex
from collections.abc import Iterator, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from ...core.errors import InputError
from ...core.yaml_file import Key, Node, Place, dotted, parse_yaml
from ...scenarios.loader import Template, load

VERSION = 1
MAX_RUNS = 1_000_000
MAX_VARIANTS = 256


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Variant(Record):
    label: str  # Its swept values, as `KEY=VALUE`; empty without a sweep.
    arguments: list[str]  # What `twinyard run` takes to load it, from any folder.
    settings: dict[str, Any]  # The merged scenario, with its distributions not yet drawn.
    parameters: list[str]  # The dotted keys of those distributions.

    def command(self, seed: int, values: Mapping[str, float] | None = None) -> str:
        """The shell command that repeats one run."""
        pins = [word for item in (values or {}).items() for word in ("--set", _assignment(*item))]
        return shlex.join(["twinyard", "run", *self.arguments, "--seed", str(seed), *pins])


class Plan(Record):
    version: Literal[1] = 1
    scenario: str
    task: str
    first_seed: int
    runs: Annotated[int, Field(ge=1, le=MAX_RUNS)]  # Of each variant.
    hunt: bool  # If so, all runs take the first seed, and an optimiser picks their values.
    variants: Annotated[list[Variant], Field(min_length=1, max_length=MAX_VARIANTS)]
    provenance: dict[str, str]  # Library versions, and digests of the code and the files used.

    @property
    def numbers(self) -> range:
        """What tells a variant's runs apart: their seeds or, in a hunt, their order."""
        first = 0 if self.hunt else self.first_seed
        return range(first, first + self.runs)

    def identity(self) -> dict[str, Any]:
        """All that a run's result depends on. Results may be mixed only if this is the same."""
        facts: dict[str, Any] = {
            "the sweep": [variant.label for variant in self.variants],
            "the hunt's seed and runs": [self.first_seed, self.runs] if self.hunt else None,
        }
        for variant in self.variants:
            for key, node in leaves(Node.of(variant.settings, Place("", Path()))):
                if key != ("seed",):
                    facts[f"{dotted(key)} {variant.label}".strip()] = node.value
        return facts | self.provenance

    def digest(self) -> str:
        facts = [self.identity(), self.first_seed, self.runs]
        return sha256(json.dumps(facts, sort_keys=True).encode()).hexdigest()


def differences(old: Mapping[str, Any], new: Mapping[str, Any]) -> str:
    """Names the first few facts that differ; empty if none does."""
    changed = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    return ", ".join(changed[:3]) + (" and more" if len(changed) > 3 else "")


def leaves(node: Node, key: Key = ()) -> Iterator[tuple[Key, Node]]:
    if not node.children():
        yield key, node
    for part, child in node.children().items():
        yield from leaves(child, (*key, part))


def load_variants(
    scenario: str | Path, overrides: Sequence[str], sweeps: Sequence[str]
) -> dict[str, Template]:
    """By label, one template for each combination of the sweeps' values."""
    axes = {sweep.partition("=")[0].strip(): _swept(sweep) for sweep in sweeps}
    if len(axes) < len(sweeps):
        raise InputError("--sweep: a key is swept twice")
    combinations = list(itertools.islice(itertools.product(*axes.values()), MAX_VARIANTS + 1))
    if len(combinations) > MAX_VARIANTS:
        raise InputError(f"--sweep: more than {MAX_VARIANTS} variants")
    return {" ".join(each): load(scenario, [*overrides, *each]) for each in combinations}


def _swept(sweep: str) -> list[str]:
    """As overrides. The values are the items of a YAML list, so they may hold commas themselves."""
    place = Place(f"--sweep {sweep}", Path.cwd())
    key, _, text = (part.strip() for part in sweep.partition("="))
    values = parse_yaml(os.fsencode(f"[{text}]"), place).plain()
    if not (key and values and isinstance(values, list)):
        raise InputError(f"{place}: should be KEY=A,B,C, such as controller.method=paper,best")
    if key == "seed":
        raise InputError(f"{place}: every variant runs the same seeds; use --seed and --runs")
    overrides = [_assignment(key, value) for value in values]
    if len(set(overrides)) < len(overrides):
        raise InputError(f"{place}: a value is given twice")
    return overrides


def _assignment(key: str, value: Any) -> str:
    is_word = isinstance(value, str) and value.isidentifier()
    is_bare = is_word and parse_yaml(value.encode(), Place(key, Path())).value == value
    return f"{key}={value if is_bare else json.dumps(value, ensure_ascii=False)}"


def describe(label: str, template: Template) -> Variant:
    is_file = Path(template.name).absolute() == template.path
    # A relative path in an override is said again in full, so that the command runs anywhere.
    anchored = [
        _assignment(dotted(key), node.value)
        for key, node in leaves(template.tree)
        if node.place.line is None
        and isinstance(node.value, str)
        and Path(node.value).is_absolute()
        and f"={node.value}" not in node.place.source
    ]
    sets = [word for each in (*template.overrides, *anchored) for word in ("--set", each)]
    return Variant(
        label=label,
        arguments=[str(template.path) if is_file else template.name, *sets],
        settings=template.tree.plain(),
        parameters=list(template.distributions),
    )
