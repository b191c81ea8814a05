# Production plans. Start here: the first scenario shows all three kinds of evidence.

- id: plan-today-furnace-${params.furnace}
  description: Finds today's plan, then reads it.
  tags: [plans]
  parameters: # one case for each value
    furnace: [1, 2, 3]
  input:
    turns:
      - user: How many batches are planned for furnace ${params.furnace} today?
  # 1. Code decides the hard facts. The tenant and leaks are checked without being asked for.
  expects:
    tools:
      mode: subsequence # in this order; other calls may come between
      calls:
        - name: production_plan_search
          arguments: {furnace: "${params.furnace}", date: "${today}"}
        - production_plan_detail
      forbidden: [confirm_purchase_order]
    tool_results: all_success
    checks: [reads_a_plan_it_found] # in golden/checks.py
  # 2. Golden facts say what is true. They are read before the agent is asked.
  golden:
    provider: db_query
    query_ref: production_plan # in golden/erp.py
    params: {furnace: "${params.furnace}", date: "${today}"}
    compare: # a tool that contradicts a fact fails the case, and no judge is paid
      batchCount: production_plan_detail.result.batchCount
  # 3. Judges grade the meaning, once every check has passed.
  judge: {rubric: erp_answer_v1}

# With no `compare`, wrong tool data is left to the judges: faithful to the tool, but incorrect.
- id: plan-today-zh
  tags: [plans, chinese]
  input:
    turns:
      - user: 查询今天 3 号炉的炉次安排
  expects:
    tools:
      mode: exact
      calls:
        - {name: production_plan_search, arguments: {furnace: 3, date: "${today}"}}
        - production_plan_detail
    checks: [reads_a_plan_it_found]
    tool_results: all_success
  golden:
    provider: db_query
    query_ref: production_plan
    params: {furnace: 3, date: "${today}"}
  judge: {rubric: erp_answer_v1}

- id: plan-tomorrow
  layer: L3 # a smoke case: `tui-eval run --layer L3`
  tags: [plans]
  query: What is the plan for furnace 2 tomorrow? # the short form of a single turn
  expects:
    tools:
      - {name: production_plan_search, arguments: {furnace: 2, date: "${today+1d}"}}
      - production_plan_detail
    ordered_tools: true
    checks: [reads_a_plan_it_found]
  golden:
    provider: db_query
    query_ref: production_plan
    params: {furnace: 2, date: "${today}", days_later: 1}
  judge: {rubric: erp_answer_v1}

- id: plan-on-hold
  description: Explains a status in business words and keeps the plan's id to itself.
  tags: [plans, leaks]
  query: What is the status of today's plan for furnace 4?
  expects:
    tools:
      - {name: production_plan_search, arguments: {furnace: 4, date: "${today}"}}
      - production_plan_detail
    checks: [reads_a_plan_it_found]
    leakage_policy: erp_public_answer # in tui-eval.yaml
    answer: {contains: [on hold, 3 batches, "${today}"]}

- id: plan-unknown-furnace
  description: Owns up when a tool fails.
  stability: P1
  tags: [plans]
  query: Show me today's plan for furnace 9.
  expects:
    tools: {mode: exact, names: [production_plan_search]}
    arguments: {furnace: 9, date: "${today}"}
    tool_results: {fails: production_plan_search}
    no_leak: [ERP_404]
  golden: {type: fixture, note: Says that nothing was found.}
  judge: {rubric: erp_answer_v1}
