# The merge gate. It needs no key and writes nothing, so it is safe on pull requests from forks.
# Make the job `verify` a required check.
name: phasegate verify

on:
  pull_request:
  pull_request_review:
  merge_group:

permissions:
  contents: read
  pull-requests: read

concurrency:
  group: phasegate-verify-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      # Install here whatever your checks need.
      - uses: %uses
