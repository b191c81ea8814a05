"""The steps from format 1 to format 2. They read plain JSON, since the records go on changing."""

from sqlite_utils import Database

from tui_eval.store.migrations.format_2_origins import give_runs_an_origin


def name_the_lineage(db: Database) -> None:
    db.execute("ALTER TABLE runs RENAME COLUMN series TO lineage")
    db.execute("DROP INDEX runs_by_series")
    db["runs"].create_index(["lineage", "created_at"], "runs_by_lineage")


STEPS = (
    name_the_lineage,
    give_runs_an_origin,
)
