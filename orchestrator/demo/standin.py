"""The demo's scripted stand-in for agents. It writes prepared files, claims success, and reads out its reviews."""

import os
import time
import tomllib
from pathlib import Path

_SCRIPT = tomllib.loads(Path(__file__).with_name("script.toml").read_text(encoding="utf-8"))


def write_files(table: str, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in _SCRIPT[table].items():
        (folder / name).write_bytes(text.encode())


def main() -> None:
    task, attempt = os.environ["PHASEGATE_TASK"], os.environ["PHASEGATE_ATTEMPT"]
    if os.environ["PHASEGATE_ROLE"] == "reviewer":
        os.write(1, _SCRIPT["reviews"][attempt].encode())
        return
    # Long enough for a person to see two tasks at work together.
    time.sleep(0.5)
    write_files(f"task-{task}-attempt-{attempt}", Path())
    os.write(1, b"Scripted stand-in: the task is finished, and all tests pass.\n")


if __name__ == "__main__":
    main()
