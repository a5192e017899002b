---
name: CI

"on":
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: 17 4 * * 1  # a new ansible-core may bring new rules
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  sanity:
    name: Sanity (${{ matrix.name }})
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: "2.15", requirement: ansible-core~=2.15.0, python: "3.11"}
          - {name: "2.19", requirement: ansible-core~=2.19.0, python: "3.13"}
          # pip takes the newest that runs on this Python, so keep that new too.
          - {name: newest, requirement: ansible-core, python: 3.x}
    steps:
      - uses: actions/checkout@v5
        with:
          path: ansible_collections/berth/containers
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      - run: pip install '${{ matrix.requirement }}'
      # The container has every Python that this ansible-core supports.
      - run: ansible-test sanity --docker --color
        working-directory: ansible_collections/berth/containers

  check:
    name: Linters, unit tests and release checks
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: |
            3.8
            3.11
      - run: make check unit-oldest release

  # Too slow for every push.
  test:
    name: Everything, with guests
    if: github.event_name == 'schedule' || github.event_name == 'workflow_dispatch'
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0  # the upgrade test runs the released commit
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: make test
