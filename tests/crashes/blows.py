"""Runs a command under `doomed.py`, which says what a point and a blow are."""

import os
import subprocess
import sys
from pathlib import Path

from tests.sandbox import Answer

FULL, KILL = "full", "kill -KILL 0"
_OBEY_PERMISSIONS = ("setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override")


def strike(project, point, blow, *args, **env):
    """No blow falls at point 0."""
    prefix = _OBEY_PERMISSIONS if "chmod" in blow and os.geteuid() == 0 else ()
    command = [*prefix, sys.executable, Path(__file__).with_name("doomed.py"), str(point), blow, *args]
    options = {"env": os.environ | env, "capture_output": True, "text": True, "start_new_session": True}
    ended = subprocess.run(command, cwd=project.root, check=False, **options)
    return Answer(ended.returncode, ended.stdout, ended.stderr)


def effects_of(answer):
    return int(answer.out.rpartition("effects: ")[2])
