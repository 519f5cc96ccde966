"""The demo's scripted stand-in for agents. It copies prepared files, claims success, and reads out its reviews."""

import os
import shutil
import time
from pathlib import Path

_SCRIPT = Path(__file__).parent / "script"


def main() -> None:
    task, attempt = os.environ["PHASEGATE_TASK"], os.environ["PHASEGATE_ATTEMPT"]
    if os.environ["PHASEGATE_ROLE"] == "reviewer":
        os.write(1, (_SCRIPT / f"review-{attempt}.json").read_bytes())
        return
    # Long enough for a person to see two tasks at work together.
    time.sleep(0.5)
    shutil.copytree(_SCRIPT / f"task-{task}-attempt-{attempt}", ".", dirs_exist_ok=True)
    os.write(1, b"Scripted stand-in: the task is finished, and all tests pass.\n")


if __name__ == "__main__":
    main()
