# Checks the tasks that were ticked by hand, acts on a review, and pushes the result. It calls no agent.
name: phasegate advance

on:
  push:
    branches-ignore: [%default_branch]
  # One that is opened in the browser needs its briefing before anyone approves it.
  pull_request:
    types: [opened, reopened]
  pull_request_review:

permissions: {}

# A run takes in every push before it, so one that is waiting may be replaced. One that has begun is left to finish.
concurrency:
  group: phasegate-advance-${{ github.event.pull_request.head.ref || github.ref_name }}
  cancel-in-progress: false

jobs:
  advance:
    # Not for a branch that was deleted, or one in a fork.
    if: >-
      !github.event.deleted &&
      (github.event_name == 'push' || github.event.pull_request.head.repo.full_name == github.repository)
    runs-on: ubuntu-latest
    permissions:
      contents: write
      # For the status comment and the ticket's label, once `phasegate pr` has opened a pull request.
      pull-requests: write
      issues: write
      # For making a fix task of a check that failed on it.
      checks: read
      statuses: read
      actions: read
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      # Install here whatever your checks need.
      - uses: %uses
        with:
          command: advance
