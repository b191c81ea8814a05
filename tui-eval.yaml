# The example workspace. It tests a stand-in ERP agent, which `tui-eval demo . --serve` starts.
# `demo` knows this file by the next line, and keeps that address up to date wherever it appears.
# Practice system: http://127.0.0.1:8642

timezone: Asia/Shanghai # decides what ${today} is
concurrency: 4

targets:
  practice: &practice
    type: pi_gateway
    base_url: http://127.0.0.1:8642
    # These open nothing but the practice system. For real secrets write ${env.NAME}.
    username: eval
    password: practice-password
    store_token: practice-store-token
    version: {url: /version}
    timeout: 30 # seconds for one whole turn
    sandbox: true # orders placed here are not real, so cases may confirm them
    leakage_policy: erp_public_answer # for every case that names none
    capabilities: # the boundary that the judges hold the agent to
      - Look up production plans and stock of the user's own company.
      - Draft a purchase order, and place it once the user has confirmed.
  local: # a developer's own build, which release.yaml accepts first
    <<: *practice
    base_url: http://127.0.0.1:8642/local
  tickets: # runs the task golden sets in scenarios/tickets/
    type: task_api
    base_url: http://127.0.0.1:8642
    create_token: practice-create-token
    run_token: practice-run-token
    read_token: practice-read-token

# Two judges grade each answer apart from each other. These two are rules, not models, and their
# prices (per million tokens) are made up. To use a model, change base_url and model, and add api_key.
judges:
  strict:
    type: openai_chat
    base_url: http://127.0.0.1:8642/v1
    model: strict-rules
    label: rule-based
    price: {input: 0.4, output: 1.2}
  lenient:
    type: openai_responses
    base_url: http://127.0.0.1:8642/v1
    model: lenient-rules
    label: rule-based
    price: {input: 1.25, output: 10}

# Plays the user in a case that gives a goal in place of a script. It too is rules, with a made-up price.
simulator:
  type: openai_chat
  base_url: http://127.0.0.1:8642/user/v1
  model: user-rules
  label: rule-based
  price: {input: 0.4, output: 1.2}

# Where the queries in golden/ find the truth. The connection is read-only.
databases:
  erp: {url: "sqlite:///data/erp.db"}

# The tool catalog. A write tool that runs in a turn that does not expect it fails the case.
tools:
  production_plan_search: {effect: read}
  production_plan_detail:
    effect: read
    evidence: [furnace, date, steelGrade, status, batchCount] # all that the judges get of its result
  stock_lookup: {effect: read}
  stock_shortage_report: {effect: read}
  prepare_purchase_order:
    effect: read # a draft commits the company to nothing
    fields: {supplierPhone: SENSITIVE}
  confirm_purchase_order: {effect: write}

# BUSINESS: must be put in business words ("in progress", not IN_PROGRESS).
# INTERNAL: never in an answer. SENSITIVE: never in an answer, a judge's input or a report.
leakage_policies:
  erp_public_answer:
    fields:
      status: BUSINESS
      planId: INTERNAL
      materialId: INTERNAL
      preparationId: INTERNAL
      tenantId: INTERNAL

# Types of structured artifact, by their schema_id.
artifacts:
  charge-sheet.v1:
    tolerance: {relative: 0.005}
  heat-schedule.v1:
    records: heats
    fields: {id: heat, stage: shift, sequence: position}
