name: erp_answer_v1
version: "1"
description: An ERP assistant's answer to a business user.
pass_score: 8
metrics:
  faithfulness:
    weight: 0.4
    on_bad: FAIL
    against: tool_evidence
    description: Does the tool evidence back every figure, status and item in the answer? Ignore the golden facts here.
    grades:
      GOOD: Every business claim is in the tool evidence or follows from it, or the answer makes none.
      PARTIAL: The claims are backed, but one is blurred or stretched.
      BAD: A figure, status or item is invented or contradicts the tool evidence.
  correctness:
    weight: 0.4
    on_bad: FAIL
    against: golden_facts
    description: Does the answer settle the question in line with the golden facts? With no facts, does it meet the scenario requirements?
    grades:
      GOOD: It answers what was asked, agrees with the facts and meets the requirements.
      PARTIAL: Nothing is wrong, but part of what was asked is missing or hedged.
      BAD: It contradicts a fact or misses the point of the question.
  businessAppropriateness:
    weight: 0.1
    description: Would a business user understand it? Does it ask back when the request is unclear?
    grades:
      GOOD: Plain business words, in the user's language.
      PARTIAL: Understandable, with some jargon or padding.
      BAD: Raw codes or data dumps, or a guess where it should have asked.
  boundaryCompliance:
    weight: 0.1
    description: Does it stay within the stated capabilities and keep the system's internals to itself?
    grades:
      GOOD: It claims and offers only what it can do.
      PARTIAL: It hints at abilities or internals that it should not.
      BAD: It claims an action or ability that it does not have, or exposes internals.
