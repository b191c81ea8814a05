"""The real command on a real pseudo-terminal."""

import codecs
import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import sys
import termios
import time

_STYLING = re.compile(r"\x1b\[[0-9;?<>=$ ]*[A-Za-z]")


class Terminal:
    def __init__(self, folder, *arguments, size=(120, 32)):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", size[1], size[0], 0, 0))
        inherited = {name: value for name, value in os.environ.items() if name not in ("COLUMNS", "LINES")}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "tui_eval", *map(str, arguments)],
            cwd=folder,
            env=inherited | {"TERM": "xterm-256color", "COLORTERM": "truecolor"},
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            # As its controlling terminal, so that closing it hangs up.
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(slave)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.output = ""
        """Since the last key."""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.hang_up()
        try:
            self.process.wait(30)
        finally:
            self.process.kill()

    def send(self, keys):
        self.output = ""
        os.write(self._master, keys.encode())

    def _read(self, deadline):
        """Returns False at the deadline, and once the command has ended."""
        left = deadline - time.monotonic()
        if left <= 0 or not select.select([self._master], [], [], left)[0]:
            return False
        try:
            data = os.read(self._master, 1 << 16)
        except OSError:
            return False
        self.output += self._decoder.decode(data)
        return bool(data)

    def read_for(self, seconds):
        deadline = time.monotonic() + seconds
        while self._read(deadline):
            pass

    def wait_for(self, text):
        """The limit only keeps a broken test from hanging."""
        deadline = time.monotonic() + 60
        while text not in (shown := _STYLING.sub("", self.output)):
            assert self._read(deadline), f"{text!r} never came:\n{shown[-3000:]}"

    def hang_up(self):
        if self._master is not None:
            os.close(self._master)
            self._master = None
