#!/bin/sh
# Runs the two Jobs of kubernetes-job.yaml in turn. It succeeds only on SHIP.
set -eu
manifest=$(dirname "$0")/kubernetes-job.yaml

# Prints Complete or Failed. `kubectl wait` takes one of the two, and would sit out its timeout on the other.
ending_of() {
  while true; do
    conditions=$(kubectl get "job/$1" -o 'jsonpath={.status.conditions[?(@.status=="True")].type}') || return
    for condition in $conditions; do
      case $condition in Complete | Failed) echo "$condition" && return ;; esac
    done
    sleep 5
  done
}

kubectl delete -f "$manifest" --ignore-not-found # the last run, with its shards
kubectl create -f "$manifest" -l step=shards
shards=$(ending_of tui-eval-shards)
echo "Shards: $shards"
# The merge follows a lost shard too, and gives HOLD for it.
kubectl create -f "$manifest" -l step=verdict
verdict=$(ending_of tui-eval-verdict)
kubectl logs job/tui-eval-verdict || true
[ "$verdict" = Complete ]
