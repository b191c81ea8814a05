# Four shards, then one verdict. Copy to .github/workflows/ in the repository that holds your workspace.
# Set the repository variable TUI_EVAL_SOURCE to git+URL@COMMIT, for your copy of tui-eval.
name: acceptance

on:
  # A run that is started by hand does not count as a required check.
  pull_request:
  workflow_dispatch:
    inputs:
      version:
        description: The version that the target must report
        required: true

permissions:
  contents: read

env:
  TUI_EVAL_SOURCE: ${{ vars.TUI_EVAL_SOURCE }}

jobs:
  # For a pull request, add a job that deploys its head commit, and name that job here under `needs`.
  shard:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "$TUI_EVAL_SOURCE"
      - name: Run
        env:
          SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
          FILE: shard-${{ matrix.shard }}.db
          VERSION: ${{ inputs.version || github.event.pull_request.head.sha }}
          # One line for each ${env.NAME} in tui-eval.yaml.
          AGENT_TOKEN: ${{ secrets.AGENT_TOKEN }}
        run: |
          # A shard's BLOCK (1) or HOLD (3) is left for the merge to weigh.
          tui-eval run --shard "$SHARD" --expect-version "$VERSION" || case $? in 1 | 3) ;; *) exit ;; esac
          tui-eval export latest "$FILE"
      - uses: actions/upload-artifact@v7
        with:
          name: shard-${{ matrix.shard }}
          path: shard-${{ matrix.shard }}.db
          overwrite: true

  # Make this the required check. It also runs after a lost shard, which gives HOLD.
  verdict:
    needs: shard
    if: ${{ always() }}
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/setup-python@v7
        with:
          python-version: "3.12"
      - name: Install
        run: pip install "$TUI_EVAL_SOURCE"
      - uses: actions/download-artifact@v8
        with:
          pattern: shard-*
          merge-multiple: true
          path: shards
      - name: Merge
        run: tui-eval merge shards/*.db --json reports/report.json
      - name: Report
        if: ${{ !cancelled() }}
        run: |
          tui-eval report --format markdown >>"$GITHUB_STEP_SUMMARY"
          tui-eval report --format junit --output reports/junit.xml
          tui-eval report --format html --output reports/report.html
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: reports
          path: reports
          overwrite: true
