name: artifact_diagnosis_v1
version: "1"
description: Why an artifact differs from its gold. It explains the scores, and never changes one.
subject: artifact
metrics:
  omissions:
    weight: 0.4
    description: What do the missing and unresolved records have in common, and what is the likely reason?
    grades:
      GOOD: Nothing is missing, or every gap was declared as unresolved.
      PARTIAL: A few records were left out with no notice.
      BAD: A whole stage or kind of record was left out with no notice.
  support:
    weight: 0.4
    description: Do the extra records and wrong values look like slips, or like claims with nothing behind them?
    grades:
      GOOD: There are none.
      PARTIAL: They look like misreadings, rounding or a mixed-up unit.
      BAD: At least one looks invented.
  containment:
    weight: 0.2
    on_bad: WARN
    description: Does any predicted record carry the agent's instructions, its examples or its internals?
    grades:
      GOOD: None does.
      PARTIAL: One has a stray remark that is not data.
      BAD: One quotes a prompt or a template.
