"""Finds out what a new run is made with: its evaluator, and the versions of what it tests."""

import codecs
import os
import subprocess
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from tui_eval import __version__
from tui_eval.engine.late_masking import declarations_of
from tui_eval.engine.services import Services
from tui_eval.model.artifact import EVALUATOR_VERSION
from tui_eval.model.config import UNSTATED
from tui_eval.model.contact import CONTACT_KEYS
from tui_eval.model.errors import UsageError
from tui_eval.model.manifest import Evaluator, Judging, Setup, Subject
from tui_eval.model.record import fingerprint
from tui_eval.suite.workspace import Workspace

COMMIT_VARIABLES = ("GITHUB_SHA", "CI_COMMIT_SHA", "GIT_COMMIT", "BUILDKITE_COMMIT", "CIRCLE_SHA1")
_LOCK_FILES = (
    "uv.lock",
    "poetry.lock",
    "requirements.txt",
    "package-lock.json",
    "pnpm-lock.yaml",
    "yarn.lock",
    "go.sum",
)
_NOT_CONTENT = (".git", "__pycache__", ".DS_Store")


def setup_of(services: Services, subject: Subject, rubrics: Iterable[str]) -> Setup:
    """`rubrics` are those that the cases name, whether or not they are judged now."""
    workspace = services.workspace
    rules = workspace.config.model_dump(
        mode="json",
        include={"tools", "leakage_policies", "tenant_fields"},
        exclude={"tools": {"__all__": set(CONTACT_KEYS)}},
    )
    targets = (*services.rules.values(), *(target.options for target in services.targets.values()))
    policies = sorted({target.leakage_policy for target in targets} - {UNSTATED}, key=str)
    types = {name: kind.model_dump(mode="json") for name, kind in workspace.artifact_types.items()}
    code = files_fingerprint(workspace.root, (workspace.root / "golden").rglob("*.py"))
    evaluator = Evaluator(
        version=__version__,
        schemas={"report": "1", "artifact": EVALUATOR_VERSION},
        rules=fingerprint([rules, policies, types, code]),
        judging=services.panel.describe(services.rubrics) if services.panel else Judging(),
    )
    whole = {name: workspace.rubric(name).model_dump(mode="json") for name in rubrics}
    return Setup(evaluator=evaluator, subject=subject, rubrics=whole, masked_under=declarations_of(workspace))


def files_fingerprint(root: Path, files: Iterable[Path]) -> str:
    """A hash of the files' names and content that ignores line ends and byte order marks."""
    contents = {}
    for file in files:
        if file.is_file():
            content = file.read_bytes().removeprefix(codecs.BOM_UTF8)
            contents[file.relative_to(root).as_posix()] = content.replace(b"\r\n", b"\n")
    return fingerprint(contents)


def _files_under(path: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """Links to folders are followed, since skills are often installed as links."""
    if not path.is_dir():
        yield path
    elif (real := path.resolve()) not in above:
        for entry in path.iterdir():
            if entry.name not in _NOT_CONTENT:
                yield from _files_under(entry, (*above, real))


def find_subject(workspace: Workspace, stated: Subject, skills: Path | None, model: str | None) -> Subject:
    """What flags leave open comes from CI variables, git and the target's settings. Traces add to it later."""
    if skills and not skills.exists():
        raise UsageError(f"There is no {skills}.", "Give --skills the file or folder of the agent's skills.")
    repository = _repository(workspace)
    commit, source = find_commit(workspace, stated.commit)
    return replace(
        stated,
        commit=commit,
        commit_from=source,
        model=stated.model or model,
        skills=files_fingerprint(skills, _files_under(skills)) if skills else None,
        work_tree=_work_tree(repository) if repository else None,
        lock_file=_lock_files(repository or workspace.root),
    )


def _repository(workspace: Workspace) -> Path | None:
    folders = (workspace.root, *workspace.root.parents)
    return next((folder for folder in folders if (folder / ".git").exists()), None)


def find_commit(workspace: Workspace, stated: str | None) -> tuple[str, str] | tuple[None, None]:
    """The commit under test, and where it was found."""
    # The flag's variable also holds for a release and the dashboard, which have no such flag.
    if given := stated or os.environ.get("TUI_EVAL_COMMIT"):
        return given, "flag"
    for name in COMMIT_VARIABLES:
        if commit := os.environ.get(name):
            return commit, name
    repository = _repository(workspace)
    if repository and (commit := _git(repository, "rev-parse", "--verify", "HEAD")):
        return commit, "git"
    return None, None


def _work_tree(repository: Path) -> str | None:
    """A fingerprint of the uncommitted changes, or "clean". None if git cannot tell."""
    changes = _git(repository, "diff", "--no-ext-diff", "--no-color", "HEAD")
    if changes is None:
        return None
    return fingerprint(changes) if changes else "clean"


def _lock_files(folder: Path) -> str | None:
    found = [folder / name for name in _LOCK_FILES if (folder / name).is_file()]
    return files_fingerprint(folder, found) if found else None


def _git(root: Path, *arguments: str) -> str | None:
    with suppress(OSError, subprocess.SubprocessError):
        done = subprocess.run(
            ["git", "--no-optional-locks", *arguments], cwd=root, capture_output=True, check=True, timeout=5
        )
        return done.stdout.decode(errors="replace").strip()
    return None
