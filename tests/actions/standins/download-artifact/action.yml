name: download-artifact
description: Stands in for actions/download-artifact. Each artifact that matches becomes a folder.
inputs:
  pattern: {description: A glob for the names.}
  path: {description: Where the folders go.}
runs:
  using: composite
  steps:
    - shell: bash
      env:
        PATTERN: ${{ inputs.pattern }}
        FOLDER: ${{ inputs.path }}
      run: mkdir -p "$FOLDER" && find "$ARTIFACTS" -mindepth 1 -maxdepth 1 -name "$PATTERN" -exec cp -r {} "$FOLDER" \;
