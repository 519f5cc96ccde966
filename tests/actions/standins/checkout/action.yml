name: checkout
description: Stands in for actions/checkout. Like it, it fetches into a new repository and leaves a pull request detached.
inputs:
  ref: {description: A branch.}
  fetch-depth: {description: 0 for everything., default: "1"}
  persist-credentials: {description: Whether the token stays in the clone's settings., default: "true"}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        BRANCH: ${{ inputs.ref }}
        DEPTH: ${{ inputs.fetch-depth }}
        PERSIST: ${{ inputs.persist-credentials }}
        TOKEN: ${{ github.token }}
      run: |
        ref=${BRANCH:+refs/heads/$BRANCH}; ref=${ref:-$GITHUB_REF}
        git init -q . && git remote add origin "$HUB/origin.git"
        case $ref in refs/heads/*) seen=refs/remotes/origin/${ref#refs/heads/} ;; *) seen=refs/remotes/${ref#refs/} ;; esac
        if [ "$DEPTH" = 0 ]; then git fetch -q origin '+refs/heads/*:refs/remotes/origin/*' "+$ref:$seen"
        else git fetch -q --depth="$DEPTH" origin "+$ref:$seen"; fi
        case $ref in refs/heads/*) git checkout -q -B "${ref#refs/heads/}" "$seen" ;; *) git checkout -q --detach "$seen" ;; esac
        if [ "$PERSIST" = true ]; then
          git config "http.$GITHUB_SERVER_URL/.extraheader" "AUTHORIZATION: basic $(printf x-access-token:%s "$TOKEN" | base64)"
        fi
