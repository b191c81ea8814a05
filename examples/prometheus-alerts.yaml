# Alert rules for `tui-eval monitor --listen`. They expect a scrape job that is named tui-eval.
groups:
  - name: tui-eval
    rules:
      # The monitor has confirmed a failure with a second try, so this rule need not wait.
      - alert: AgentFailing
        expr: tui_eval_state{state="FAILING"} == 1
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.target }} fails its acceptance tests."
      - alert: AgentDown
        expr: tui_eval_state{state="DOWN"} == 1
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.target }} answers no case."
      - alert: AgentDegraded
        expr: tui_eval_state{state="DEGRADED"} == 1
        for: 30m
        labels: {severity: ticket}
        annotations:
          summary: "The tests of {{ $labels.target }} are flaky, slow or not judged."
      # A monitor is STALE until its first round has finished. Let `for` be longer than a round.
      - alert: MonitorStale
        expr: tui_eval_state{state="STALE"} == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: "No round has finished lately for {{ $labels.target }}."
      # A monitor that has died serves nothing, so none of the rules above can fire.
      - alert: MonitorGone
        expr: up{job="tui-eval"} == 0 or absent(up{job="tui-eval"})
        for: 2m
        labels: {severity: page}
        annotations:
          summary: The tui-eval monitor does not answer, so nobody is watching the agent.
