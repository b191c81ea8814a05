// The order-support agent as an AI SDK chat route, over a scripted stand-in for a model.
// Usage: node ai_sdk_agent.cjs PORT. The route /chat asks before a refund, and /ungated does not.
const { appendFileSync } = require("node:fs");
const { createServer } = require("node:http");
const { json } = require("node:stream/consumers");
const { convertToModelMessages, stepCountIs, streamText, tool, validateUIMessages } = require("ai");
const { z } = require("zod");

const STATUSES = { A100: "shipped", A200: "delivered" };
const USAGE = { inputTokens: { total: 10 }, outputTokens: { total: 5 } };
let callCount = 0;

function nextReply(prompt) {
  const questions = prompt.filter((each) => each.role === "user").map((each) => each.content[0].text);
  const question = questions.at(-1);
  const order_id = questions.join(" ").match(/A\d{3}/g)?.at(-1);
  const results = {};
  for (const message of prompt.slice(prompt.findLastIndex((each) => each.role === "user"))) {
    for (const part of message.content.filter((each) => each.type === "tool-result")) {
      results[part.toolName] = JSON.stringify(part.output);
    }
  }
  if (!order_id) return { text: "I look up orders." };
  if (!results.lookup_order) return { text: "Let me look that up.", call: ["lookup_order", { order_id }] };
  if (question.includes("outage")) throw new Error("the model is overloaded");
  if (question.includes("Refund")) {
    if (!results.refund_order) return { call: ["refund_order", { order_id, amount: 42.5 }] };
    const reference = results.refund_order.match(/R-A\d+/);
    return { text: reference ? `Your reference is ${reference[0]}.` : "The refund was not made." };
  }
  // Where the lookup failed, it makes a status up.
  const status = results.lookup_order.includes("delivered") ? "delivered" : "shipped";
  return { text: `Order ${order_id} is ${status}.`, cutOff: question.includes("at length") };
}

function* modelParts({ text, call, cutOff }) {
  if (text) {
    yield { type: "text-start", id: "0" };
    for (const delta of text.split(/(?= )/)) yield { type: "text-delta", id: "0", delta };
    yield { type: "text-end", id: "0" };
  }
  let reason = cutOff ? "length" : "stop";
  if (call) {
    yield { type: "tool-call", toolCallId: `call-${++callCount}`, toolName: call[0], input: JSON.stringify(call[1]) };
    reason = "tool-calls";
  }
  yield { type: "finish", finishReason: { unified: reason }, usage: USAGE };
}

const model = {
  specificationVersion: "v3",
  provider: "stand-in",
  modelId: "scripted",
  supportedUrls: {},
  doStream: async ({ prompt }) => ({ stream: ReadableStream.from(modelParts(nextReply(prompt))) }),
};

const toolsOf = (needsApproval) => ({
  lookup_order: tool({
    inputSchema: z.object({ order_id: z.string() }),
    execute: async ({ order_id }) => {
      if (!STATUSES[order_id]) throw new Error("the orders database timed out");
      return { order_id, status: STATUSES[order_id] };
    },
  }),
  refund_order: tool({
    inputSchema: z.object({ order_id: z.string(), amount: z.number() }),
    needsApproval,
    execute: async ({ order_id, amount }) => {
      appendFileSync(process.env.REFUND_LEDGER, `${order_id}\n`);
      return { refund_id: `R-${order_id}`, amount };
    },
  }),
});

createServer(async (request, response) => {
  if (!["/chat", "/ungated"].includes(request.url)) return response.writeHead(404).end();
  try {
    const tools = toolsOf(request.url === "/chat");
    const history = await validateUIMessages({ messages: (await json(request)).messages, tools });
    const messages = await convertToModelMessages(history);
    const result = streamText({ model, tools, messages, maxRetries: 0, stopWhen: stepCountIs(6) });
    result.pipeUIMessageStreamToResponse(response, {
      messageMetadata: ({ part }) => (part.type === "finish" ? { totalUsage: part.totalUsage } : undefined),
    });
  } catch (error) {
    response.writeHead(400).end(String(error));
  }
}).listen(Number(process.argv[2]), "127.0.0.1");
