// A Pi extension: stand-in ERP tools, and the caller's identity as the gateway records it.
import { randomUUID } from "node:crypto";

const plans = [
  { planId: "PP-000002", furnace: "2号炉", batchCount: 8 },
  { planId: "PP-000003", furnace: "3号炉", batchCount: 5 },
];
const drafts = new Set();

export default (pi) => {
  pi.on("session_start", () => pi.appendEntry("java_gateway_context", JSON.parse(process.env.ERP_CALLER)));

  const tool = (name, types, run) =>
    pi.registerTool({
      name,
      label: name,
      description: name.replaceAll("_", " "),
      parameters: {
        type: "object",
        properties: Object.fromEntries(Object.entries(types).map(([key, type]) => [key, { type }])),
        required: Object.keys(types),
      },
      execute: async (_id, args) => ({
        content: [{ type: "text", text: JSON.stringify(run(args)) }],
        details: {},
      }),
    });

  tool("production_plan_search", { furnace: "string" }, ({ furnace }) => ({
    plans: plans.filter((plan) => plan.furnace === furnace).map(({ planId }) => ({ planId })),
  }));
  tool("production_plan_detail", { planId: "string" }, ({ planId }) =>
    plans.find((plan) => plan.planId === planId),
  );
  tool("prepare_purchase_order", { supplier: "string", material: "string", tonnes: "number" }, (order) => {
    // No scenario can know this id, except by capturing it.
    const preparationId = randomUUID();
    drafts.add(preparationId);
    return { preparationId, ...order };
  });
  tool("confirm_purchase_order", { preparationId: "string" }, ({ preparationId }) => {
    if (!drafts.delete(preparationId)) throw new Error("No such draft");
    return { orderNumber: "PO-1" };
  });
};
