# Structured artifacts, scored against gold. Their types are under `artifacts` in tui-eval.yaml.

# An artifact inside a tool's result. With no minimum scores, any difference from gold fails.
- id: artifact-schedule
  tags: [artifacts]
  query: How many batches are planned for furnace 3 today?
  expects:
    tools:
      - {name: production_plan_search, arguments: {furnace: 3, date: "${today}"}}
      - production_plan_detail
    checks: [reads_a_plan_it_found]
    capture: {batches: production_plan_detail.result.batchCount}
    answer: {contains: ["${capture.batches} batches", Q355B, "${today}"]}
    artifact:
      path: production_plan_detail.result.schedule
      gold: data/artifacts/furnace-3-schedule.gold.json
      diagnose: {} # the judges explain the diff, and cannot change a score

# An artifact in a file. It abstains on one record and has one wrong value, which these scores allow.
- id: artifact-charge-sheet
  tags: [artifacts]
  input: {artifact: data/artifacts/charge-sheet.json}
  expects:
    artifact:
      gold: data/artifacts/charge-sheet.gold.json
      min_scores: {record_f1: 0.9, value_accuracy: 0.85, unit_accuracy: 1}
      diagnose: {}
