"""A PATH with every program of the machine except its agent clients."""

import os
import shlex

from orchestrator.settings import CLIENT_NAMES


def path_without_clients(folders, scratch):
    """A folder that holds a client is replaced by one in `scratch`, which forwards to its other programs.

    So is a virtual environment's, which phasegate would take for the sample project's own, and copy in part.
    """
    kept = []
    for number, folder in enumerate(filter(os.path.isabs, folders)):
        has_client = any(os.path.lexists(folder / name) for name in CLIENT_NAMES)
        is_venv = (folder.parent / "pyvenv.cfg").exists()
        kept.append(_forwarding(folder, scratch / str(number)) if has_client or is_venv else folder)
    return os.pathsep.join(map(str, kept))


def _forwarding(folder, copy):
    copy.mkdir()
    for program in folder.iterdir():
        if program.name.lower() not in CLIENT_NAMES and os.access(program, os.X_OK):
            # Through a link, Python would not find its virtual environment.
            (copy / program.name).write_text(f'#!/bin/sh\nexec {shlex.quote(str(program))} "$@"\n')
            (copy / program.name).chmod(0o755)
    return copy
