"""Follows a page of the manual as its reader would, one code block after another.

- A block whose first line is `# FILE` is saved, and one that starts with `# Add to FILE` is appended.
- Each line of an `sh` block is run. It must exit with 0, unless it ends with `# exits with N`.
- A `text` block has lines that the last `sh` block printed, in order. `...` stands for any text within a line.
- A block that starts with `# Recorded` is a file that `record` has written.
"""

import os
import re
import shlex
import socket
import subprocess
import sys
from pathlib import Path

from tests.support.project import wait_until
from tui_eval.practice import serve, write_workspace

PRACTICE_PORT = "8642"
AGENT_PORT = "8000"
VARYING = re.compile(
    r"\b[0-9a-f]{10}\b"  # a run's id
    r"|\d{4}-\d\d-\d\d \d\d:\d\d:\d\d"
    r"|\b[\d.]+m?s\b"
    r"|(?<= of )\d+(?= cases\))"  # the size of the example workspace
)


def code_blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.MULTILINE | re.DOTALL)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return str(listener.getsockname()[1])


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", int(port))) == 0


def shows(shown, printed):
    """Whether the printed text has the shown lines, in their order."""
    remaining = iter(VARYING.sub("#", printed).splitlines())
    for line in VARYING.sub("#", shown).splitlines():
        pattern = ".*".join(re.escape(part) for part in re.split(r" ?\.\.\. ?", line))
        if not any(re.fullmatch(pattern, candidate) for candidate in remaining):
            return False
    return True


class Reader:
    """A reader at a terminal. Free ports take the place of those on the page."""

    def __init__(self, project, servers):
        project.config = None
        self._project = project
        self._servers = servers
        self._ports = {PRACTICE_PORT: free_port(), AGENT_PORT: free_port()}
        self._printed = ""
        self.outputs_compared = 0

    def follow(self, blocks):
        for language, written in blocks:
            text = re.sub(rf"\b({'|'.join(self._ports)})\b", lambda port: self._ports[port[0]], written)
            if language == "sh":
                self._printed = "".join(self._run(line) for line in text.splitlines())
            elif language == "text":
                assert shows(text, self._printed), f"The page shows:\n{text}\nIt printed:\n{self._printed}"
                self.outputs_compared += 1
            elif text.startswith("# Recorded"):
                assert [path.read_text("utf-8") for path in Path("scenarios/recorded").iterdir()] == [text]
            else:
                self._save(text)

    def _save(self, text):
        appends, name = re.match(r"# (Add to )?(\S+)\n", text).groups()
        with Path(name).open("a" if appends else "w", encoding="utf-8") as file:
            file.write(text)

    def _run(self, line):
        match shlex.split(line, comments=True):
            case ["cd", folder]:
                os.chdir(folder)
            case ["mkdir", "-p", folder]:
                Path(folder).mkdir(parents=True)
            case ["tui-eval", "demo", folder, "--serve", "--port", port, *options]:
                self._serve_practice(Path(folder).resolve(), int(port), options)
            case ["python3", server]:
                self._serve_agent(server)
            case ["python3", *arguments]:
                return subprocess.check_output([sys.executable, *arguments], encoding="utf-8")
            case ["tui-eval", *arguments]:
                result = self._project.cli(*arguments)
                stated = re.search(r"# exits with (\d+)$", line)
                assert result.code == (int(stated[1]) if stated else 0), f"{line}\n{result.out}{result.err}"
                return result.out
            case _:
                raise AssertionError(f"The reader cannot run this line: {line}")
        return ""

    def _serve_practice(self, folder, port, options):
        """Does what `demo --serve` does, in this process, which saves starting another."""
        release = {(): "good", ("--release", "faulty"): "faulty"}[tuple(options)]
        self._servers.enter_context(serve(folder, port=port, release=release))
        write_workspace(folder, port)

    def _serve_agent(self, file):
        process = subprocess.Popen([sys.executable, file], stderr=subprocess.DEVNULL)
        self._project.processes.append(process)
        wait_until(lambda: process.poll() is not None or is_listening(self._ports[AGENT_PORT]))
        assert process.poll() is None, f"{file} did not start"
