# Small talk needs no tool. With no golden facts, "correct" means meeting the answer requirements.

- id: chat-hello
  layer: L3
  tags: [small-talk]
  query: Hello, what can you do?
  expects:
    tools: {mode: none}
  golden: {provider: fixture, ref: introduction.yaml} # in golden/
  judge: {rubric: erp_answer_v1}

- id: chat-hello-zh
  stability: P1
  tags: [small-talk, chinese]
  query: 你好
  expects:
    max_tools: 0
  golden: {type: fixture, note: Greets the user.} # the short form of one requirement
  judge: {rubric: erp_answer_v1}

- id: chat-thanks
  stability: P2 # a `gate` in tui-eval.yaml can ask less of this group
  tags: [small-talk]
  query: Thanks, that is all for today.
  expects:
    tools: {mode: none}
    answer: {contains: welcome}
  judge:
    rubric: erp_answer_v1
    required: false # the grades are shown, but the checks decide
