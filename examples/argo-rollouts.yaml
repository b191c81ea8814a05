# An Argo Rollouts analysis that asks a monitor of the canary for its verdict.
# Run `tui-eval monitor --every 1m --listen 0.0.0.0:9464` against the canary's Service, behind a Service that is
# named tui-eval-monitor. Give the target a `version`, and add this step to the Rollout after `setWeight`:
#
#   - analysis:
#       templates: [{templateName: tui-eval}]
#       args: [{name: version, value: "1.5.0"}]
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: tui-eval
spec:
  args:
    - name: version  # What the canary reports, so that a verdict on the build before it decides nothing.
  metrics:
    - name: verdict
      initialDelay: 3m  # Long enough for a round to finish on the new build.
      interval: 1m
      count: 10
      # A measurement that meets neither condition is inconclusive, which pauses the rollout for a person.
      successCondition: >-
        result.version == "{{ args.version }}" && result.verdict == "SHIP"
        && result.state in ["HEALTHY", "DEGRADED"]
      failureCondition: >-
        result.state == "DOWN" || (result.version == "{{ args.version }}" && result.verdict == "BLOCK")
      provider:
        web:
          url: http://tui-eval-monitor.default.svc:9464/verdict
