"""What every task's `controller` section has. Light to import."""

from ..core.settings import Section


class ControllerSection(Section):
    method: str = "best"
    """Which of the task's controllers runs: `best`, or its source paper's, `paper`."""
