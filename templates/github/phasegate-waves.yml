# Gives each ready task of a plan a machine of its own, lands what passes, and starts itself again for the next wave.
name: phasegate waves

on:
  workflow_dispatch:
    inputs:
      target:
        description: A plan's path or an item's id
        required: true

permissions: {}

concurrency:
  group: phasegate-waves-${{ inputs.target }}
  cancel-in-progress: false

jobs:
  plan:
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: read
      checks: read
      statuses: read
      actions: read
    outputs:
      item: ${{ steps.wave.outputs.item }}
      branch: ${{ steps.wave.outputs.branch }}
      matrix: ${{ steps.wave.outputs.wave }}
      count: ${{ steps.wave.outputs.count }}
    steps:
      - uses: actions/checkout@v7
        with:
          fetch-depth: 0
          persist-credentials: false
      # Install here, and in the two jobs below, whatever your checks need.
      - id: start
        uses: %uses
        with:
          command: advance
          target: ${{ inputs.target }}
      - id: wave
        uses: %uses
        with:
          command: matrix
          target: ${{ steps.start.outputs.item }}

  # The agent's job has its key, and no token that can write.
  attempt:
    name: attempt (task ${{ matrix.task }})
    needs: plan
    if: ${{ needs.plan.outputs.count != '0' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix: ${{ fromJSON(needs.plan.outputs.matrix) }}
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ needs.plan.outputs.branch }}
          fetch-depth: 0
          persist-credentials: false
      - name: Install the agent
        if: ${{ !vars.PHASEGATE_AGENT_CMD }}
        run: %install%prepare
      - id: attempt
        uses: %uses
        env:
          %key: ${{ secrets.%key }}
        with:
          command: attempt
          target: ${{ needs.plan.outputs.item }}
          task: ${{ matrix.task }}
          agent-cmd: ${{ vars.PHASEGATE_AGENT_CMD }}
      - uses: actions/upload-artifact@v7
        with:
          name: phasegate-attempt-${{ matrix.key }}
          path: ${{ steps.attempt.outputs.file }}
          overwrite: true
          retention-days: 7

  land:
    needs: [plan, attempt]
    if: ${{ !cancelled() && needs.plan.result == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      contents: write
      pull-requests: read
      checks: read
      statuses: read
      actions: read
    outputs:
      more: ${{ steps.land.outputs.more }}
    steps:
      - uses: actions/checkout@v7
        with:
          ref: ${{ needs.plan.outputs.branch }}
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/download-artifact@v8
        if: ${{ needs.plan.outputs.count != '0' }}
        with:
          pattern: phasegate-attempt-*
          path: ${{ runner.temp }}/phasegate-attempts
      - id: land
        uses: %uses
        with:
          command: land
          target: ${{ needs.plan.outputs.item }}

  # A job of its own, so that the right to start workflows is never where the project's code runs.
  next:
    needs: land
    if: ${{ !cancelled() && needs.land.outputs.more == 'true' }}
    runs-on: ubuntu-latest
    permissions:
      actions: write
    steps:
      - name: Start the next wave
        env:
          GH_TOKEN: ${{ github.token }}
          GH_ENTERPRISE_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          TARGET: ${{ inputs.target }}
        run: |
          export GH_HOST=${GITHUB_SERVER_URL#*://}
          gh workflow run phasegate-waves.yml --ref "$GITHUB_REF_NAME" --raw-field "target=$TARGET"
