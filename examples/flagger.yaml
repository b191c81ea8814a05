# A Flagger canary that advances only while a monitor of the canary says SHIP.
# Run `tui-eval monitor --every 1m --listen 0.0.0.0:9464` against the Service agent-canary, behind a Service that is
# named tui-eval-monitor. Give the target a `version`, so that a new build starts a round at once.
apiVersion: flagger.app/v1beta1
kind: Canary
metadata:
  name: agent
spec:
  targetRef: {apiVersion: apps/v1, kind: Deployment, name: agent}
  service: {port: 8080}
  analysis:
    interval: 1m
    # The canary is rolled back after this many refusals. The gate refuses until a round has shipped on the new
    # build and an earlier incident has closed, so allow for two rounds.
    threshold: 5
    stepWeight: 10
    maxWeight: 50
    webhooks:
      - name: tui-eval before any traffic
        type: pre-rollout
        url: http://tui-eval-monitor.default.svc:9464/gate
      - name: tui-eval at each step
        type: rollout
        url: http://tui-eval-monitor.default.svc:9464/gate
