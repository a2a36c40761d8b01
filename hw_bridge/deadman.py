"""A process that stops a robot which has no watchdog, if its driver's process dies or stalls.

It shares the driver's socket, and imports nothing of ours, so it starts in milliseconds.
"""

import os
import select
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress

SILENCE_S = 0.6
REPEAT_S = 0.03
_ALIVE, _DISMISSED = b".", b"!"


class Deadman:
    def __init__(self, link: socket.socket, last_words: Sequence[tuple[bytes, float]]) -> None:
        """Each of the `last_words` is repeated for its number of seconds."""
        script = [f"{words.hex()}:{seconds}" for words, seconds in last_words]
        self.process = subprocess.Popen(
            [sys.executable, "-I", "-S", __file__, str(link.fileno()), *script],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            pass_fds=[link.fileno()],
            start_new_session=True,
        )
        assert self.process.stdin is not None
        self._input = self.process.stdin
        os.set_blocking(self._input.fileno(), False)

    def feed(self) -> bool:
        """False once it has acted, or has been killed."""
        try:
            self._input.write(_ALIVE)
        except OSError:
            return False
        return True

    def dismiss(self) -> None:
        """If it is acting already, it goes on to the end."""
        with suppress(OSError), self._input:
            self._input.write(_DISMISSED)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1.0)


def _watch(link: int, script: Sequence[str]) -> None:
    while select.select([0], [], [], SILENCE_S)[0] and (news := os.read(0, 4096)):
        if _DISMISSED in news:
            return
    os.close(0)
    for words, seconds in (step.split(":") for step in script):
        for _ in range(round(float(seconds) / REPEAT_S)):
            with suppress(OSError):
                os.write(link, bytes.fromhex(words))
            time.sleep(REPEAT_S)


if __name__ == "__main__":
    _watch(int(sys.argv[1]), sys.argv[2:])
