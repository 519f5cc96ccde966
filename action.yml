name: phasegate
description: Gate a merge on proved, reviewed work, or take a Markdown plan there.
branding:
  icon: check-circle
  color: green

inputs:
  command:
    description: verify, advance, run, matrix, attempt or land.
    default: verify
  target:
    description: A plan's path or an item's id. By default, the items of this branch.
  base:
    description: "verify: the ref whose rules apply. By default, the one that the work is to be merged into."
  workflow:
    description: "advance, run: the phasegate workflow of an item that starts here."
  agent:
    description: "run, attempt: the agent's name. By default, the one in phasegate.yaml or the one that is installed."
  agent-cmd:
    description: "run, attempt: a shell command to use as the agent."
  reviewer:
    description: "run, land: the name of a reviewing agent."
  reviewer-cmd:
    description: "run, land: a shell command to use as a reviewing agent."
  jobs:
    description: "run: tasks at once. matrix: the most tasks in a wave."
  task:
    description: "attempt: the task's id."
  folder:
    description: "attempt, land: where the handed-over files are. By default, phasegate-attempts in the runner's temp."
  on-waiting:
    description: Whether the step should pass or fail while the work is honest but unfinished. By default only verify fails.
  token:
    description: For phasegate's own fetch, push and pull requests. No agent or check gets it.
    default: ${{ github.token }}
  python:
    description: The Python, 3.11 or later, to install phasegate with. The job's own is left as it is.
    default: python3
  working-directory:
    description: Where the repository is checked out.
    default: .

outputs:
  status:
    description: passed, waiting (for a person), unfinished, paused, failed or error.
    value: ${{ steps.phasegate.outputs.status }}
  item:
    description: The item's id. Of several, the first that is not complete.
    value: ${{ steps.phasegate.outputs.item }}
  branch:
    description: That item's branch.
    value: ${{ steps.phasegate.outputs.branch }}
  phase:
    description: That item's phase.
    value: ${{ steps.phasegate.outputs.phase }}
  ready:
    description: The ids of its tasks that can start, as a JSON list.
    value: ${{ steps.phasegate.outputs.ready }}
  completed:
    description: The ids of the items that are complete, as a JSON list.
    value: ${{ steps.phasegate.outputs.completed }}
  matrix:
    description: "matrix: JSON for strategy.matrix. Each job has task, title, attempt and key."
    value: ${{ steps.phasegate.outputs.matrix }}
  wave:
    description: "matrix: the same without titles. GitHub drops a job's output in which any text looks like a secret."
    value: ${{ steps.phasegate.outputs.wave }}
  count:
    description: "matrix: the number of jobs. GitHub refuses an empty matrix, so skip the job on 0."
    value: ${{ steps.phasegate.outputs.count }}
  file:
    description: "attempt: the file to hand to land."
    value: ${{ steps.phasegate.outputs.file }}
  more:
    description: "land: true if another wave should start."
    value: ${{ steps.phasegate.outputs.more }}

runs:
  using: composite
  steps:
    - name: Install phasegate
      shell: bash
      working-directory: ${{ runner.temp }}
      env:
        PYTHON: ${{ inputs.python }}
      run: |
        venv=${PHASEGATE_VENV:-$RUNNER_TEMP/phasegate-venv}
        if [ ! -x "$venv/bin/phasegate" ]; then
          if ! "$PYTHON" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "::error title=phasegate::It needs Python 3.11 or later. Give one as the input named python."
            exit 2
          fi
          "$PYTHON" -I -m venv "$venv"
          "$venv/bin/python" -I -m pip install --quiet --disable-pip-version-check "${GITHUB_ACTION_PATH}[github]"
        fi
    - name: Run phasegate
      id: phasegate
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        GITHUB_TOKEN: ${{ inputs.token }}
        # GitHub lets no job's token push a workflow file. `attempt` pushes nothing, and leaves that to `land`.
        PHASEGATE_PUSHES_AS_JOB: ${{ inputs.token == github.token && inputs.command != 'attempt' }}
        PHASEGATE_INPUT_COMMAND: ${{ inputs.command }}
        PHASEGATE_INPUT_TARGET: ${{ inputs.target }}
        PHASEGATE_INPUT_BASE: ${{ inputs.base }}
        PHASEGATE_INPUT_WORKFLOW: ${{ inputs.workflow }}
        PHASEGATE_INPUT_AGENT: ${{ inputs.agent }}
        PHASEGATE_INPUT_AGENT_CMD: ${{ inputs.agent-cmd }}
        PHASEGATE_INPUT_REVIEWER: ${{ inputs.reviewer }}
        PHASEGATE_INPUT_REVIEWER_CMD: ${{ inputs.reviewer-cmd }}
        PHASEGATE_INPUT_JOBS: ${{ inputs.jobs }}
        PHASEGATE_INPUT_TASK: ${{ inputs.task }}
        PHASEGATE_INPUT_FOLDER: ${{ inputs.folder }}
        PHASEGATE_INPUT_ON_WAITING: ${{ inputs.on-waiting }}
      # -I keeps the checkout, which may be a stranger's, off the import path.
      run: exec "${PHASEGATE_VENV:-$RUNNER_TEMP/phasegate-venv}/bin/python" -I -m orchestrator action
