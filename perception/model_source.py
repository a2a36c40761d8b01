"""Opens a model's networks, from a folder or from servers. Every detector loads through this."""

from dataclasses import dataclass, field
from pathlib import Path

from ..assets.shipped import shipped_model
from .model_choice import ModelChoice, ServedModel
from .onnx_model import Network, OnnxModel


@dataclass(frozen=True)
class RemoteModel:
    settings: ServedModel
    name: str  # On the servers.
    like: Path  # Describes the networks, for servers that do not.
    versions: dict[str, list[str]] = field(default_factory=dict)  # That answered, by network.

    def __str__(self) -> str:
        return f"{self.name} at {', '.join(self.settings.servers)}"


type ModelSource = Path | RemoteModel


def open_networks(source: ModelSource, *names: str) -> list[Network]:
    """`NAME.onnx` in a folder, or `MODEL-NAME` on servers."""
    if isinstance(source, Path):
        return [OnnxModel(source / f"{name}.onnx") for name in names]
    from .serving.client import RemoteNetwork
    from .serving.fleet import Fleet

    fleet = Fleet(source.settings.servers, source.settings.timeout_s)
    return [RemoteNetwork(fleet, source, name) for name in names]


class Models(dict[str, ModelSource]):
    """A run's models by name, as its scenario chose them. Nothing is opened yet."""

    def __init__(self, **choices: ModelChoice) -> None:
        for name, choice in choices.items():
            if isinstance(choice, ServedModel):
                self[name] = RemoteModel(
                    choice, choice.name or name, choice.like or shipped_model(name)
                )
            else:
                self[name] = choice or shipped_model(name)

    @property
    def files(self) -> list[Path]:
        folders = (source for source in self.values() if isinstance(source, Path))
        return [path for folder in folders for path in sorted(folder.glob("*.onnx"))]

    @property
    def served_versions(self) -> dict[str, list[str]]:
        """The versions of each served network that have answered, in order of first use."""
        remote = (source for source in self.values() if isinstance(source, RemoteModel))
        return {name: list(used) for source in remote for name, used in source.versions.items()}
