# Checks the tasks that were ticked by hand, acts on an edited review, and pushes the result. It calls no agent.
name: phasegate advance

on:
  push:
    branches-ignore: [%default_branch]

permissions: {}

# A run takes in every push before it, so one that is waiting may be replaced. One that has begun is left to finish.
concurrency:
  group: phasegate-advance-${{ github.ref }}
  cancel-in-progress: false

jobs:
  advance:
    if: ${{ !github.event.deleted }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      # Install here whatever your checks need.
      - uses: %uses
        with:
          command: advance
