# The merge gate. It needs no key and changes no code, so it is safe on pull requests from forks.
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

  # A run for a review does not replace the run for the push, whose failure would go on holding the merge.
  # A job of its own, so that the right to start workflows is never where the project's code runs.
  refresh:
    needs: verify
    if: github.event_name == 'pull_request_review' && github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    permissions:
      actions: write
      checks: read
    steps:
      - name: Repeat the run for the push, if it failed
        env:
          GH_TOKEN: ${{ github.token }}
          GH_ENTERPRISE_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          COMMIT: ${{ github.event.pull_request.head.sha }}
        run: |
          export GH_HOST=${GITHUB_SERVER_URL#*://}
          run=$(gh run list --workflow phasegate-verify.yml --event pull_request --commit "$COMMIT" --limit 1 \
            --json databaseId --jq '.[].databaseId')
          [ -z "$run" ] || gh run watch "$run" --exit-status >/dev/null || gh run rerun "$run"
