name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest]
        python: ["3.11", "3.12", "3.13", "3.14"]
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      # The linters, the fuzzer and the slow tests need Debian's packages, and one Python is enough for them.
      - name: Check everything
        id: everything
        if: runner.os == 'Linux' && matrix.python == '3.11'
        run: .ci/run
      - name: Run the quick tests and the scenarios
        if: steps.everything.outcome == 'skipped'
        run: scripts/test --all -m 'not slow'
