"""The steps from format 1 to format 2. They read plain JSON, since the records go on changing."""

from sqlite_utils import Database


def name_the_lineage(db: Database) -> None:
    db.execute("ALTER TABLE runs RENAME COLUMN series TO lineage")
    db.execute("DROP INDEX runs_by_series")
    db["runs"].create_index(["lineage", "created_at"], "runs_by_lineage")


STEPS = (name_the_lineage,)
