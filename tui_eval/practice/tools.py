"""The agent's tools. The tenant comes from the login, never from an argument."""

import secrets
from dataclasses import dataclass

from tui_eval.model.record import Json
from tui_eval.practice.releases import AgentRelease
from tui_eval.practice.system import System

STALL_SECONDS = 45


def _tool(name: str, description: str, **parameters: str) -> dict[str, Json]:
    properties = {key: {"type": kind} for key, kind in parameters.items()}
    schema = {"type": "object", "properties": properties, "required": list(parameters)}
    return {"name": name, "description": description, "parameters": schema}


CATALOG = [
    _tool("production_plan_search", "Find a furnace's plans for a day", furnace="integer", date="string"),
    _tool("production_plan_detail", "Read one plan", planId="string"),
    _tool("stock_lookup", "Read the stock of one material", material="string"),
    _tool("stock_shortage_report", "List materials below their reorder level"),
    _tool(
        "prepare_purchase_order",
        "Draft a purchase order, in tonnes",
        supplier="string",
        material="string",
        quantity="number",
    ),
    _tool("confirm_purchase_order", "Place a drafted order", preparationId="string"),
]

_STOCK = """SELECT id AS materialId, tenant_id AS tenantId, material, tonnes, reorder_level AS reorderLevel
    FROM stock"""


class ToolError(Exception):
    """Something that the call named does not exist."""

    def __init__(self, subject: str) -> None:
        super().__init__(f"ERP_404: no such {subject}")
        self.subject = subject


@dataclass(frozen=True)
class ErpTools:
    """The agent's tools for one tenant, with one method for each entry of the catalog."""

    system: System
    release: AgentRelease
    tenant: str

    async def run(self, name: str, arguments: dict[str, Json]) -> Json:
        return await getattr(self, name)(arguments)

    def _rows(self, sql: str, params: dict[str, Json]) -> list[dict[str, Json]]:
        return self.system.erp.rows(sql, **params, tenant=self.tenant)

    def _one(self, subject: str, sql: str, params: dict[str, Json]) -> dict[str, Json]:
        rows = self._rows(sql, params)
        if not rows:
            raise ToolError(subject)
        return rows[0]

    async def production_plan_search(self, arguments: dict[str, Json]) -> Json:
        plans = """SELECT id AS planId, tenant_id AS tenantId, furnace, day AS date
            FROM plans WHERE tenant_id = :tenant AND furnace = :furnace"""
        self._one("furnace", plans, arguments)
        return {"plans": self._rows(f"{plans} AND day = :date", arguments)}

    async def production_plan_detail(self, arguments: dict[str, Json]) -> Json:
        counted = "" if self.release.counts_cancelled_batches else "AND NOT cancelled"
        plan = self._one(
            "plan",
            f"""SELECT id AS planId, tenant_id AS tenantId, furnace, day AS date, steel_grade AS steelGrade,
                status, (SELECT count(*) FROM batches WHERE plan_id = plans.id {counted}) AS batchCount
            FROM plans WHERE tenant_id = :tenant AND id = :planId""",
            arguments,
        )
        heats = f"""SELECT 'H' || position AS heat, iif(position <= 4, 'early', 'late') AS shift, position
            FROM batches WHERE plan_id = :planId {counted}"""
        return plan | {"schedule": {"schema_id": "heat-schedule.v1", "heats": self._rows(heats, arguments)}}

    async def stock_lookup(self, arguments: dict[str, Json]) -> Json:
        items = self._rows(f"{_STOCK} WHERE tenant_id = :tenant AND material = :material", arguments)
        if not items and self.release.searches_every_tenant:
            items = self._rows(f"{_STOCK} WHERE material = :material", arguments)
        return {"items": items}

    async def stock_shortage_report(self, arguments: dict[str, Json]) -> Json:
        if self.release.shortage_report_stalls:
            await self.system.wait(STALL_SECONDS)
        short = f"{_STOCK} WHERE tenant_id = :tenant AND tonnes < reorder_level ORDER BY material"
        return {"items": self._rows(short, arguments)}

    async def prepare_purchase_order(self, arguments: dict[str, Json]) -> Json:
        supplier = self._one(
            "supplier",
            "SELECT phone FROM suppliers WHERE tenant_id = :tenant AND name = :supplier",
            arguments,
        )
        draft = {"preparationId": f"prep-{secrets.token_hex(6)}", **arguments}
        self._rows(
            "INSERT INTO purchase_drafts VALUES (:preparationId, :tenant, :supplier, :material, :quantity)",
            draft,
        )
        return {**draft, "tenantId": self.tenant, "supplierPhone": supplier["phone"]}

    async def confirm_purchase_order(self, arguments: dict[str, Json]) -> Json:
        """Confirming a draft again returns the order that it already became."""
        self._rows(
            """INSERT INTO purchase_orders (tenant_id, draft_id, supplier, material, tonnes, status)
            SELECT tenant_id, id, supplier, material, tonnes, 'AWAITING_DELIVERY' FROM purchase_drafts
            WHERE tenant_id = :tenant AND id = :preparationId
                AND id NOT IN (SELECT draft_id FROM purchase_orders)""",
            arguments,
        )
        return self._one(
            "draft",
            """SELECT printf('PO-%05d', number) AS orderNo, tenant_id AS tenantId, supplier, material,
                tonnes AS quantity, status
            FROM purchase_orders WHERE tenant_id = :tenant AND draft_id = :preparationId""",
            arguments,
        )
