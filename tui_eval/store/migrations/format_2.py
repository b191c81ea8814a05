"""The steps from format 1 to format 2. They read plain JSON, since the records go on changing."""

from tui_eval.store.migrations.format_2_origins import give_runs_an_origin
from tui_eval.store.migrations.format_2_tables import rebuild_tables

# A step that rewrites stored JSON goes before `rebuild_tables`, while the rows are still plain text.
STEPS = (give_runs_an_origin, rebuild_tables)
