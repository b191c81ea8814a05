# From local acceptance to an accepted release, on the practice system. With `tui-eval demo . --serve` running:
#   tui-eval release --expect-version 1.4.0    ships
#   tui-eval release --expect-version 1.5.0    stops at local acceptance, before anything is deployed
version: 1.4.0

branches:
  never_merge: [{from: canary, into: dev}]

steps:
  # 1. Accept a local build. 2. Red to green: after a fix, `release` goes on from the step that failed.
  - {name: build locally, run: ["${python}", scripts/deploy.py, "http://127.0.0.1:8642/local", "${version}"], timeout: 30}
  - {name: local acceptance, accept: {target: local}}

  # 3. Deploy to the test environment. In a repository, start with: {name: to canary, merge: {from: dev, into: canary}}
  - {name: deploy, run: ["${python}", scripts/deploy.py, "http://127.0.0.1:8642", "${version}"], timeout: 30}
  - {name: up, health: {url: "http://127.0.0.1:8642/healthz", timeout: 30}}

  # 4. Accept it there. 5. The report follows the last step; --json and --markdown write it to a file.
  - {name: smoke, accept: {target: practice, layer: L3}}
  - {name: acceptance, accept: {}}
