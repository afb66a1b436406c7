"""Runs `panda-teleop` on a pseudo-terminal, as a person would."""

import os
import pty
import select
import subprocess
import sys


class Terminal:
    def __init__(self, *words):
        self._keys, self.terminal = pty.openpty()
        self.process = subprocess.Popen(
            [sys.executable, "-m", "panda_tools.teleop", *map(str, words)],
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.terminal),
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        self.screen, self._seen = "", 0

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._keys)
        os.close(self.terminal)

    def press(self, keys, until="", held=""):
        """Type keys, and then hold one down until some new text shows."""
        os.write(self._keys, keys.encode())
        for _ in range(4000):
            if (found := self.screen.find(until, self._seen)) >= 0:
                self._seen = found + len(until)
                return
            has_ended = self.process.poll() is not None
            if select.select([self._keys], [], [], 0.03)[0]:
                self.screen += os.read(self._keys, 4096).decode()
            elif has_ended:
                break
            else:
                os.write(self._keys, held.encode())
        raise AssertionError(f"no '{until}' in:\n{self.screen}")
