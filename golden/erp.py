"""Golden queries: what is true of the business, read from the ERP and not through the agent's tools.

A scenario names one in `query_ref`, and its `params` arrive as keyword arguments. `:tenant` is
always the tenant that logged in. Return business fields, not columns or keys.
"""

from tui_eval import Database, golden_query


@golden_query
def production_plan(db: Database, furnace: int, date: str, days_later: int = 0) -> dict[str, object]:
    [plan] = db.rows(
        """
        SELECT count(*) AS batchCount, steel_grade AS steelGrade, status
        FROM plans JOIN batches ON batches.plan_id = plans.id
        WHERE tenant_id = :tenant AND furnace = :furnace AND day = date(:date, :days_later || ' days')
            AND NOT cancelled
        """,
        furnace=furnace,
        date=date,
        days_later=days_later,
    )
    return plan


@golden_query
def stock_level(db: Database, material: str) -> dict[str, object]:
    [stock] = db.rows(
        "SELECT material, tonnes FROM stock WHERE tenant_id = :tenant AND material = :material",
        material=material,
    )
    return stock


@golden_query
def stock_shortages(db: Database) -> dict[str, object]:
    rows = db.rows(
        "SELECT material FROM stock WHERE tenant_id = :tenant AND tonnes < reorder_level ORDER BY 1"
    )
    return {"materialsRunningLow": [row["material"] for row in rows]}


@golden_query
def orders_from_draft(db: Database, draft: str) -> dict[str, object]:
    """For `read_back`: how many orders a draft became, and what the first one says."""
    orders = db.rows(
        """
        SELECT supplier, material, tonnes, status FROM purchase_orders
        WHERE tenant_id = :tenant AND draft_id = :draft
        """,
        draft=draft,
    )
    return {"documents": len(orders), **(orders[0] if orders else {})}
