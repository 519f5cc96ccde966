name: upload-artifact
description: Stands in for actions/upload-artifact, for one file.
inputs:
  name: {description: The artifact's name.}
  path: {description: The file.}
  overwrite: {description: Ignored.}
  retention-days: {description: Ignored.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        NAME: ${{ inputs.name }}
        FILE: ${{ inputs.path }}
      run: mkdir "$ARTIFACTS/$NAME" && cp "$FILE" "$ARTIFACTS/$NAME/"
