---
name: Test
"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  make:
    strategy:
      fail-fast: false
      matrix:
        # The drills take hours, so they run weekly and on request.
        target: ${{ fromJSON(contains(fromJSON('["push", "pull_request"]'), github.event_name) && '["test"]' || '["test", "drills"]') }}
    runs-on: ubuntu-24.04
    container:
      # The lab is made for Debian 12, and makes namespaces and mounts.
      image: debian:bookworm
      options: --privileged --volume /var/tmp --volume /var/cache/meshfleet-lab
    steps:
      # Without git, the checkout would have no history.
      - run: apt-get update && apt-get install --yes git make python3-venv
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
          # The drills upgrade hosts that the released commit has set up.
          fetch-depth: 0
      - run: make ${{ matrix.target }}
