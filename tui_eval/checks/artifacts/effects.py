"""Scores an artifact that says what an agent did to a workspace."""

import posixpath
from fnmatch import fnmatchcase

from tui_eval.checks.artifacts.records import f1
from tui_eval.model.artifact import EVALUATOR_VERSION, ArtifactScore, Document
from tui_eval.model.artifact_settings import ArtifactType
from tui_eval.model.errors import FaultError
from tui_eval.model.paths import find
from tui_eval.model.record import Json

_CHANGES = ("created", "modified", "deleted")


def is_effect(content: Json, kind: ArtifactType) -> bool:
    keys = (*_CHANGES, "forbidden", "policy_violations")
    return (
        isinstance(content, dict)
        and "records" not in content
        and any(isinstance(content.get(key), list) for key in keys)
        and find(kind.records, content) is None
    )


def _paths(document: Document, key: str, cause: str) -> list[str]:
    listed = document.content.get(key) or []
    if not isinstance(listed, list) or not all(isinstance(path, str) and path for path in listed):
        raise FaultError(cause, f"{document.name}: {key} is not a list of paths")
    return list(dict.fromkeys(posixpath.normpath(path.replace("\\", "/")) for path in listed))


def _fits(path: str, pattern: str) -> bool:
    """Brackets are part of a name, and `**/` may stand for no folder."""
    pattern = pattern.replace("[", "[[]")
    return fnmatchcase(path, pattern) or ("**/" in pattern and fnmatchcase(path, pattern.replace("**/", "")))


def _inside(path: str, pattern: str) -> bool:
    """Tell whether a path is, or lies under, what the pattern names, at any depth and in any letter case."""
    return _fits(f"/{path}/".casefold(), f"*/{pattern.removeprefix('**/').lstrip('/')}/*".casefold())


def score(gold: Document, predicted: Document, kind: ArtifactType) -> ArtifactScore:
    if not is_effect(predicted.content, kind):
        raise FaultError("invalid_artifact", f"{predicted.name} has no created, modified or deleted paths")
    forbidden = _paths(gold, "forbidden", "bad_gold")
    diff: dict[str, list[Json]] = {"forbidden_paths": [], "missing_paths": [], "extra_paths": []}
    matched = []
    right = 0
    for change in _CHANGES:
        wanted = _paths(gold, change, "bad_gold")
        done = _paths(predicted, change, "invalid_artifact")
        exact = set(wanted)
        patterns = [path for path in wanted if "*" in path or "?" in path]
        met = set()
        for path in done:
            fitting = [
                *exact.intersection([path]),
                *(pattern for pattern in patterns if _fits(path, pattern)),
            ]
            met.update(fitting)
            if any(_inside(path, pattern) for pattern in forbidden):
                diff["forbidden_paths"].append({"change": change, "path": path})
            elif fitting:
                matched.append(({"change": change, "path": fitting[0]}, {"change": change, "path": path}))
            else:
                diff["extra_paths"].append({"change": change, "path": path})
        right += len(met)  # A pattern counts once, however many paths fit it.
        diff["missing_paths"] += [{"change": change, "path": path} for path in wanted if path not in met]
    violations = predicted.content.get("policy_violations") or []
    diff["policy_violations"] = violations if isinstance(violations, list) else [violations]
    diff["digest_mismatches"] = [
        {"gold": {key: gold.content[key]}, "predicted": {key: predicted.content.get(key)}}
        for key in ("before_digest", "after_digest")
        if gold.content.get(key) not in (None, predicted.content.get(key))
    ]
    strays = len(diff["extra_paths"]) + len(diff["forbidden_paths"])
    value, counts = f1(right, right + len(diff["missing_paths"]), right + strays)
    causes = ("forbidden_path", "missing_path", "extra_path", "policy_violation", "digest_mismatch")
    return ArtifactScore(
        evaluator=EVALUATOR_VERSION,
        summary={"path_f1": value},
        counts={"path_f1": counts},
        diff=diff,
        causes=tuple(cause for cause, items in zip(causes, diff.values(), strict=True) if items),
        matched=matched,
    )
