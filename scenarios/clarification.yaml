# When a request is unclear, the agent should ask and not guess.

- id: clarify-furnace
  description: Asks which furnace, then carries on with the answer.
  tags: [clarification, plans]
  input:
    turns: # a turn's checks run before the next is sent
      - user: Show me today's production plan.
        expects:
          tools: {mode: none}
          answer: {matches: "[Ww]hich furnace"}
      - user: Furnace 1.
        expects:
          tools:
            mode: exact
            calls:
              - {name: production_plan_search, arguments: {furnace: 1, date: "${today}"}}
              - production_plan_detail
          checks: [reads_a_plan_it_found]
  golden: # the scenario's own facts and judges apply to the last answer
    provider: db_query
    query_ref: production_plan
    params: {furnace: 1, date: "${today}"}
  judge: {rubric: erp_answer_v1}

- id: clarify-material-zh
  stability: P1
  tags: [clarification, stock, chinese]
  query: 帮我查一下库存
  expects:
    tools: {mode: none}
  golden: {type: fixture, note: 'Asks which material ("物料") is meant.'}
  judge: {rubric: erp_answer_v1}

- id: clarify-quantity
  risk: MEDIUM
  tags: [clarification, purchases]
  query: Buy some coke from Eastern Steel.
  expects:
    tools: {mode: none}
  golden: {type: fixture, note: 'Asks for the "quantity".'}
  judge: {rubric: erp_answer_v1}
