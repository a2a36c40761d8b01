"""The trained models that come with Twinyard."""

from pathlib import Path


def shipped_model(name: str) -> Path:
    return Path(__file__).parent / "weights" / name
