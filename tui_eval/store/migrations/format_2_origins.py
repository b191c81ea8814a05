"""The step to format 2 that folds four fields of a run's spec into its one origin."""

import json

from sqlite_utils import Database

from tui_eval.model.record import Json

_REPLACED = ("recheckOf", "queue", "inRelease", "sharding")


def give_runs_an_origin(db: Database) -> None:
    for key, text in db.execute("SELECT key, spec FROM runs").fetchall():
        old = json.loads(text)
        new = {name: value for name, value in old.items() if name not in _REPLACED}
        new["origin"] = _origin(old)
        db.execute("UPDATE runs SET spec = ? WHERE key = ?", [json.dumps(new, ensure_ascii=False), key])


def _origin(spec: Json) -> Json:
    sharding = spec.get("sharding")
    # A recheck copied the other fields from the run that it replays, so it is looked for first.
    if spec.get("recheckOf"):
        return {"kind": "recheck", "of": spec["recheckOf"], "inheritedGap": _gap(sharding)}
    if "queue" in spec:
        return {"kind": "queue", "name": spec["queue"]}
    if sharding:
        split = {name: sharding[name] for name in ("count", "suite", "selection")}
        if sharding.get("index"):
            return {"kind": "shard", "split": split, "index": sharding["index"]}
        return {"kind": "merge", "split": split, "joined": sharding.get("joined", {})}
    return {"kind": "release" if spec.get("inRelease") else "plain"}


def _gap(sharding: Json) -> Json:
    """A recheck kept its source's sharding only if shards were missing."""
    if not sharding:
        return None
    count = sharding["count"]
    missing = [index for index in range(1, count + 1) if str(index) not in sharding.get("joined", {})]
    return {"missing": missing, "count": count}
