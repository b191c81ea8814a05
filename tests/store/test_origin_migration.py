import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tui_eval.model.origin import (
    MergeOrigin,
    PlainOrigin,
    QueueOrigin,
    RecheckOrigin,
    ReleaseOrigin,
    ShardGap,
    ShardOrigin,
    Split,
)
from tui_eval.store import runs
from tui_eval.store.database import Store

FORMAT_1 = Path(__file__).parents[1] / "data" / "databases" / "format-1.db.gz"
SHARDING = {"count": 3, "suite": "f00d", "selection": "--tag größe"}
SPLIT = Split(**SHARDING)
PARTLY_JOINED = {**SHARDING, "joined": {"2": "b2"}}


@pytest.mark.parametrize(
    ("fields", "origin"),
    [
        pytest.param({}, PlainOrigin(), id="plain"),
        pytest.param({"inRelease": True}, ReleaseOrigin(), id="release"),
        pytest.param({"queue": "nightly"}, QueueOrigin(name="nightly"), id="queue"),
        pytest.param({"recheckOf": "a1"}, RecheckOrigin(of="a1"), id="recheck"),
        pytest.param({"sharding": {**SHARDING, "index": 2}}, ShardOrigin(split=SPLIT, index=2), id="shard"),
        pytest.param({"sharding": PARTLY_JOINED}, MergeOrigin(split=SPLIT, joined={2: "b2"}), id="merge"),
        pytest.param({"recheckOf": "a1", "inRelease": True}, RecheckOrigin(of="a1"), id="recheck-of-release"),
        pytest.param(
            {"recheckOf": "a1", "sharding": PARTLY_JOINED},
            RecheckOrigin(of="a1", inherited_gap=ShardGap(missing=(1, 3), count=3)),
            id="recheck-of-partial-merge",
        ),
    ],
)
def test_a_format_1_run_gets_its_origin_and_keeps_the_rest_of_its_spec(tmp_path, fields, origin):
    path = tmp_path / "results.db"
    path.write_bytes(gzip.decompress(FORMAT_1.read_bytes()))
    with closing(sqlite3.connect(path)) as old, old:
        old.execute("UPDATE runs SET spec = json_patch(spec, ?) WHERE key = 3", [json.dumps(fields)])

    with Store(path) as store:
        spec = runs.get(store, 3).spec

    assert spec.origin == origin
    assert (spec.case_count, spec.baseline) == (9, "268b35c809")
