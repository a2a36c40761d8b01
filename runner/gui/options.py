"""How a GUI starts and ends. Light to import."""

from dataclasses import dataclass

DEFAULT_PORT = 8080


@dataclass(frozen=True, kw_only=True)
class GuiOptions:
    port: int = DEFAULT_PORT  # The next free one if it is taken; 0 for any.
    browser: bool = True  # Open one, where there is a display.
    once: bool = False  # End with the run, rather than stay until Ctrl-C.
    paused: bool = False


DEFAULTS = GuiOptions()
