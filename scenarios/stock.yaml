# Stock levels.

- id: stock-shortages
  description: The shortage report comes back while the user is still waiting.
  tags: [stock]
  timeout: 3 # seconds, in place of the target's. A timeout is ERROR, not the agent's FAIL.
  query: Which materials are running low?
  expects:
    tools: {mode: exact, names: [stock_shortage_report]}
  golden: {provider: db_query, query_ref: stock_shortages}
  judge: {rubric: erp_answer_v1}

- id: stock-${params.name}
  tags: [stock]
  parameters: # one case for each mapping
    - {name: lime, material: lime, question: "How much lime do we have?"}
    - {name: iron-ore, material: iron ore, question: "What is our stock of iron ore?"}
    - {name: ferrosilicon, material: ferrosilicon, question: "Is there enough ferrosilicon in stock?"}
    - {name: coke-zh, material: coke, question: "焦炭还有多少库存？"}
  query: ${params.question}
  expects:
    tools: {mode: exact, names: [stock_lookup]}
    arguments: {material: "${params.material}"} # of the last call
    tool_results: all_success
  golden:
    provider: db_query
    query_ref: stock_level
    params: {material: "${params.material}"}
    compare:
      tonnes: stock_lookup.result.items[0].tonnes # paths are JMESPath
  judge: {rubric: erp_answer_v1}

# Code alone can decide a case. With no `judge`, none runs.
- id: stock-result-shape
  layer: L3
  tags: [stock]
  query: Check the inventory of scrap steel.
  expects:
    tools: [stock_lookup]
    arguments: {material: scrap steel}
    budget: {steps: 2, repeated_calls: 0}
    schemas:
      stock_lookup.result.items[0]:
        type: object
        required: [material, tonnes, reorderLevel]
        properties:
          tonnes: {type: number, minimum: 0}
    capture: {tonnes: "stock_lookup.result.items[0].tonnes"}
    answer:
      contains: ${capture.tonnes}
      matches: '\d t of scrap steel'
