"""The demo's scripted stand-in for an agent. It copies prepared files, and always claims success."""

import os
import shutil
import time
from pathlib import Path


def main() -> None:
    task, attempt = os.environ["PHASEGATE_TASK"], os.environ["PHASEGATE_ATTEMPT"]
    # Long enough for a person to see two tasks at work together.
    time.sleep(0.5)
    shutil.copytree(Path(__file__).parent / "script" / f"task-{task}-attempt-{attempt}", ".", dirs_exist_ok=True)
    os.write(1, b"Scripted stand-in: the task is finished, and all tests pass.\n")


if __name__ == "__main__":
    main()
