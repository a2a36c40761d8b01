"""Missions are generators: each `yield` names the state and waits one control period."""

from collections.abc import Generator

type Steps[Result] = Generator[str, None, Result]


class GiveUp(Exception):
    """Ends a mission, for a reason named as in `target_lost`."""

    def __init__(self, reason: str) -> None:
        super().__init__(reason)
        self.reason = reason
