"""One conversation with the real Pi, in RPC mode."""

import json
import os
import subprocess
from pathlib import Path


class PiProcess:
    def __init__(self, program, folder, model_url, caller):
        folder.mkdir()
        provider = {
            "baseUrl": f"{model_url}/v1",
            "api": "openai-completions",
            "apiKey": "unused",
            "models": [{"id": "scripted-stand-in"}],
        }
        (folder / "models.json").write_text(json.dumps({"providers": {"scripted": provider}}))
        (folder / "settings.json").write_text(json.dumps({"retry": {"baseDelayMs": 50}}))
        self._process = subprocess.Popen(
            [
                program,
                *("--mode", "rpc", "--offline", "--provider", "scripted", "--model", "scripted-stand-in"),
                *("--no-builtin-tools", "--no-extensions", "--no-skills", "--no-context-files"),
                *("--session-dir", folder, "--system-prompt", "You are an ERP assistant."),
                *("-e", Path(__file__).with_name("erp.mjs")),
            ],
            cwd=folder,
            env={
                # Pi's own Node.js, where it needed one, is beside it.
                "PATH": f"{program.parent}{os.pathsep}{os.environ['PATH']}",
                "HOME": str(folder),
                "PI_CODING_AGENT_DIR": str(folder),
                "ERP_CALLER": json.dumps(caller),
            },
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )

    def ask(self, message):
        # `agent_end` would be too early: it also follows an attempt that Pi is about to retry.
        self._request("prompt", until="agent_settled", message=message)
        return self._request("get_last_assistant_text")["data"].get("text")

    def entries(self):
        return self._request("get_entries")["data"]["entries"]

    def close(self):
        with self._process:
            self._process.kill()

    def _request(self, command, until="response", **fields):
        self._process.stdin.write(json.dumps({"type": command, **fields}).encode() + b"\n")
        self._process.stdin.flush()
        for line in self._process.stdout:
            event = json.loads(line)
            if event["type"] == "response" and not event["success"]:
                raise RuntimeError(f"Pi refused {command}: {event}")
            if event["type"] == until:
                return event
        raise RuntimeError(f"Pi exited during {command}")
