# Four shards, then one verdict. kubernetes-run.sh creates it in two steps, by the label `step`.
# The image is yours: tui-eval, with your workspace in /workspace.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tui-eval-results
  labels: {step: shards}
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: tui-eval-shards
  labels: {step: shards}
spec:
  completionMode: Indexed
  completions: 4
  parallelism: 4
  backoffLimitPerIndex: 0 # a second try would repeat the cases that write
  activeDeadlineSeconds: 3600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: shard
          image: registry.example.com/acceptance:1.4.0
          workingDir: /workspace
          env:
            - {name: SHARDS, value: "4"} # the same as `completions`
            - {name: VERSION, value: "1.4.0"} # that the target must report
            - {name: RESULTS, value: /results}
          envFrom:
            - secretRef: {name: tui-eval} # each ${env.NAME} in tui-eval.yaml
          command: [sh, -ec]
          args:
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              # SQLite needs a local disk, so only finished files go to the shared volume.
              scratch=$(mktemp -d)
              # A shard's BLOCK (1) or HOLD (3) is left for the merge to weigh.
              tui-eval run --db "$scratch/results.db" --shard "$shard/$SHARDS" --expect-version "$VERSION" ||
                case $? in 1 | 3) ;; *) exit ;; esac
              tui-eval export --db "$scratch/results.db" latest "$scratch/shard-$shard.db"
              cp "$scratch/shard-$shard.db" "$RESULTS"
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: tui-eval-results}
---
apiVersion: batch/v1
kind: Job
metadata:
  name: tui-eval-verdict
  labels: {step: verdict}
spec:
  backoffLimit: 0 # it completes only on SHIP
  activeDeadlineSeconds: 600
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      containers:
        - name: verdict
          image: registry.example.com/acceptance:1.4.0
          env:
            - {name: RESULTS, value: /results}
          command: [sh, -ec]
          args:
            - |
              scratch=$(mktemp -d)
              cd "$scratch"
              cp "$RESULTS"/shard-*.db .
              verdict=0
              tui-eval merge shard-*.db --json "$RESULTS/report.json" || verdict=$?
              tui-eval report --format html --output "$RESULTS/report.html"
              exit "$verdict"
          volumeMounts:
            - {name: results, mountPath: /results}
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: tui-eval-results}
