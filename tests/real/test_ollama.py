"""A real Ollama, which cuts a prompt that does not fit. The model is too small to judge, so no grade is asserted."""

import json
import os
import socket
import subprocess
from contextlib import suppress

import httpx
import pytest

from tests.real.components import installed, is_required
from tests.support.project import wait_until

pytestmark = pytest.mark.skipif(
    not is_required("ollama"), reason="slow; run .ci/install-ollama and set TUI_EVAL_REQUIRE=ollama"
)

CONTEXT = 1500
"""Small, to be quick, and not a round size, so that the count alone gives nothing away."""
TEMPLATE = (
    "{{ range .Messages }}<|im_start|>{{ .Role }}\n{{ .Content }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)


def is_up(url):
    with suppress(httpx.HTTPError):
        return httpx.get(url, trust_env=False).is_success


@pytest.fixture(scope="module")
def ollama_url(tmp_path_factory):
    ollama = installed("ollama", "bin/ollama")
    home = tmp_path_factory.mktemp("ollama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        url = f"http://127.0.0.1:{free.getsockname()[1]}"
    environment = os.environ | {
        "HOME": str(home),
        "OLLAMA_HOST": url,
        "OLLAMA_MODELS": str(home / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(CONTEXT),
    }
    modelfile = home / "Modelfile"
    modelfile.write_text(
        f'FROM {installed("ollama", "model.gguf")}\nPARAMETER num_thread 1\nTEMPLATE """{TEMPLATE}"""\n'
    )
    with subprocess.Popen([ollama, "serve"], env=environment) as server:
        try:
            wait_until(lambda: is_up(url))
            subprocess.run([ollama, "create", "tiny", "-f", modelfile], env=environment, check=True)
            yield url
        finally:
            server.terminate()


def judge_stock(project, url, result, **settings):
    call = {"id": "c", "type": "function", "function": {"name": "stock", "arguments": "{}"}}
    project.write(
        "stock.json",
        [
            {"role": "user", "content": "How much lime is there?"},
            {"role": "assistant", "content": None, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": "c", "content": json.dumps(result)},
            {"role": "assistant", "content": "There are 9,999 t."},
        ],
    )
    judge = {
        "type": "openai_chat",
        "base_url": f"{url}/v1",
        "model": "tiny",
        "timeout": 600,
        "temperature": 0,
    }
    project.config["targets"] = {"saved": {"type": "recorded", "format": "openai"}}
    project.config["judges"] = {"ollama": judge | settings}
    return project.run({"input": {"recording": "stock.json"}, "judge": {"rubric": "answer_v1"}})


def test_a_cut_prompt_is_a_judge_error(project, ollama_url):
    rows = [{"material": f"material {n}", "tons": 100 + n} for n in range(70)]
    result = judge_stock(project, ollama_url, rows, max_tokens=16)
    assert result.finding == ("JUDGE_ERROR", "judge", "judge_context_too_small")
    assert f"{CONTEXT:,} tokens" in result.case["reason"]


def test_a_prompt_that_fits_is_graded_also_from_the_cache(project, ollama_url):
    for _ in range(2):
        result = judge_stock(
            project,
            ollama_url,
            {"石灰": "库存三百一十吨"},
            max_tokens=500,
            extra_body={"frequency_penalty": 1},
        )
        assert result.case["outcome"] in {"PASS", "WARN", "FAIL"}, result.out
