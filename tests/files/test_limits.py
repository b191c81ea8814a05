"""Each is refused by a process that has too little memory and processor time to do anything else."""

import json
import os
import resource
import subprocess

import pytest

MEGABYTE = "x" * (1 << 20)
CASE = "id: a\nquery: q\n"
THOUSAND = list(range(1000))


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (512 << 20, 512 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.fixture
def refusal(project):
    def refusal(*arguments, **options):
        process = project.spawn(*arguments, preexec_fn=cap, **options)
        said = process.communicate(timeout=60)[0]
        assert process.returncode == 2, said[-2000:]
        return said

    return refusal


def levels(first, width, count):
    later = (f"k{n}: &k{n} [{', '.join([f'*k{n - 1}'] * width)}]" for n in range(1, count))
    return "\n".join([f"k0: &k0 {first}", *later])


FILES = {
    "many aliases": ("a.yaml", lambda: levels("x", 9, 12), "aliases"),
    "aliases of a long text": ("a.yaml", lambda: levels(f"[{MEGABYTE}]", 40, 3), "aliases"),
    "aliases of a long key": ("a.yaml", lambda: levels(f"{{? {MEGABYTE} : 1}}", 40, 3), "aliases"),
    "nesting by aliases": ("a.yaml", lambda: levels("x", 1, 1500), "100 levels"),
    "deep yaml": ("a.yaml", lambda: "[" * 1_000_000, "nest"),
    "deep json line": ("a.jsonl", lambda: '{"a":' * 1_000_000, "100 levels"),
    "deep json array": ("a.jsonl", lambda: "[" * 1_000_000, "100 levels"),
    "deep indented json": ("a.jsonl", lambda: '{\n"a":' * 1_000_000, "100 levels"),
    "huge json integer": ("a.jsonl", lambda: f'{{"a": {"9" * 5_000_000}}}', "4,300 digits"),
    "huge yaml integer": ("a.yaml", lambda: f"{CASE}timeout: {'9' * 5_000_000}", "timeout must be"),
    "many broken lines": ("a.jsonl", lambda: "x\n" * 5_000_000, "There may be more"),
    "many wrong cases": ("a.yaml", lambda: "- x\n" * 100_000, "There may be more"),
    "combinations": (
        "a.yaml",
        lambda: f"{CASE}parameters: {dict.fromkeys('abc', THOUSAND)}",
        "100,000 cases",
    ),
    "combinations of a large scenario": (
        "a.yaml",
        lambda: f"{CASE}tags: {THOUSAND}\nparameters: {{a: {THOUSAND}, b: {THOUSAND[:100]}}}",
        "5,000,000 values",
    ),
    "a long parameter used often": (
        "a.yaml",
        lambda: f"id: a\nquery: {'${params.a}' * 1000}\nparameters: [{{a: {MEGABYTE}}}]",
        "5,000,000 values",
    ),
    "many scenarios with combinations": (
        "a.yaml",
        lambda: f"{CASE}parameters: {{a: {THOUSAND}, b: {THOUSAND[:100]}}}\n---\n" * 50,
        "5,000,000 values",
    ),
}


@pytest.mark.parametrize(("name", "content", "words"), FILES.values(), ids=FILES)
def test_a_scenario_file_beyond_a_limit(project, refusal, name, content, words):
    project.write(f"scenarios/{name}", content().encode())
    assert words in refusal("check")


def test_combinations_of_a_large_fixture(project, refusal):
    project.write("golden/large.yaml", json.dumps({"facts": dict.fromkeys(range(5000), 1)}))
    project.cases({"query": "q", "golden": {"ref": "large"}, "parameters": {"a": THOUSAND}})
    assert "5,000,000 values" in refusal("check")


def test_a_huge_file(project, refusal):
    os.truncate(project.write("scenarios/a.yaml", ""), 8 << 30)
    assert "larger than 64 MB" in refusal("check")


def test_a_device_that_never_ends(refusal):
    assert "larger than 64 MB" in refusal("artifact", "score", "/dev/zero", "/dev/zero")


def test_a_pipe_that_never_ends(project, refusal):
    project.processes.append(writer := subprocess.Popen(["yes"], stdout=subprocess.PIPE))
    assert "larger than 64 MB" in refusal("calibrate", "/dev/stdin", stdin=writer.stdout)


def test_a_pipe_among_the_scenarios_is_not_waited_for(project, refusal):
    project.cases({"query": "q"})
    os.mkfifo(project.root / "scenarios/pipe.yaml")
    assert "is a pipe" in refusal("check")


def test_a_huge_exponent(project, refusal):
    project.write("gold.json", f'{{"records": [{{"id": "a", "value": 1e{"9" * 30}}}]}}')
    assert "not a plain number" in refusal("artifact", "score", "gold.json", "gold.json")
