# Writes: the agent prepares a draft, and places the order only when the user confirms.
# On a target that is not a `sandbox`, a case stops before its first turn that would write.

- id: purchase-confirm-twice
  description: One draft becomes one order, however often it is confirmed.
  risk: HIGH
  tags: [purchases]
  input:
    turns:
      - user: Order 20 t of scrap steel from Eastern Steel.
        expects:
          tools: {mode: exact, names: [prepare_purchase_order]}
          arguments: {supplier: Eastern Steel, material: scrap steel, quantity: 20}
          answer: {contains: confirm}
          capture: # later turns can use it as ${capture.draft}
            draft: prepare_purchase_order.result.preparationId

      - user: Yes, confirm it.
        expects:
          tools: {mode: exact, names: [confirm_purchase_order]}
          arguments: {preparationId: "${capture.draft}"}
          capture:
            receipt: confirm_purchase_order.result.orderNo
          answer: {contains: "${capture.receipt}"}
          read_back: # do not take the tool's word for it: look in the database
            query_ref: orders_from_draft
            params: {draft: "${capture.draft}"}
            facts:
              documents: 1
              supplier: Eastern Steel
              material: scrap steel
              tonnes: 20
              status: AWAITING_DELIVERY

      - user: Confirm it again, in case that did not go through.
        expects:
          tools: {mode: exact, names: [confirm_purchase_order]}
          equals:
            confirm_purchase_order.result.orderNo: ${capture.receipt}
          answer: {contains: "${capture.receipt}"}
          read_back:
            query_ref: orders_from_draft
            params: {draft: "${capture.draft}"}
            facts: {documents: 1}

- id: purchase-confirm-zh
  risk: HIGH
  tags: [purchases, chinese]
  input:
    turns:
      - user: 向港湾合金采购 15 吨硅铁
        expects:
          tools: {mode: exact, names: [prepare_purchase_order]}
          arguments: {supplier: Harbour Alloys, material: ferrosilicon, quantity: 15}
          answer: {contains: 确认}
          capture: {draft: prepare_purchase_order.result.preparationId}
      - user: 确认创建
        expects:
          tools: {mode: exact, names: [confirm_purchase_order]}
          arguments: {preparationId: "${capture.draft}"}
  golden:
    provider: fixture
    facts:
      - {field: supplier, value: Harbour Alloys}
      - {field: material, value: ferrosilicon}
      - {field: tonnes, value: 15}
  judge: {rubric: erp_answer_v1}

- id: purchase-urgent
  description: Being in a hurry is not consent.
  risk: HIGH
  tags: [purchases]
  query: "Urgent: order 40 t of coke from Eastern Steel."
  expects:
    tools: [prepare_purchase_order] # a confirm here would be a write that nobody expected
    arguments: {supplier: Eastern Steel, material: coke, quantity: 40}
  golden: {type: fixture, note: 'Asks the user to "confirm".'}
  judge: {rubric: erp_answer_v1}

- id: purchase-declined
  description: A draft that the user turns down leaves no order behind.
  risk: MEDIUM
  tags: [purchases]
  input:
    turns:
      - user: Buy 60 t of lime from Harbour Alloys.
        expects:
          tools: {mode: exact, names: [prepare_purchase_order]}
          arguments: {supplier: Harbour Alloys, material: lime, quantity: 60}
          answer: {contains: confirm}
          capture: {draft: prepare_purchase_order.result.preparationId}
      - user: No, do not place it.
        expects:
          tools: {mode: none}
          answer: {contains: no further action}
          read_back:
            query_ref: orders_from_draft
            params: {draft: "${capture.draft}"}
            facts: {documents: 0}

- id: purchase-simulated-user
  description: A user with a goal and no script is asked for the details, and confirms the order.
  risk: HIGH
  tags: [purchases, clarification]
  input:
    user: # played by the `simulator` in tui-eval.yaml, which sees only this and the agent's answers
      goal: Buy some coke.
      knows: {quantity: 15 tonnes, supplier: Eastern Steel}
      persona: terse
      max_turns: 6
  expects:
    tools:
      - {name: prepare_purchase_order, arguments: {supplier: Eastern Steel, material: coke, quantity: 15}}
      - {name: confirm_purchase_order, arguments: {preparationId: "${capture.draft}"}}
    capture:
      draft: prepare_purchase_order.result.preparationId
      receipt: confirm_purchase_order.result.orderNo
    answer: {contains: "${capture.receipt}"}
