"""phasegate, killed with SIGKILL at its Nth effect: `python doomed.py N DELAY ARGS...`.

An effect is a process that it starts, or a file or folder that it makes, writes, renames or removes. With no delay the
kill comes just before the effect, and so just after the one before. With a delay, a file has been opened and holds
nothing yet, and a git is hit wherever it has got to.
"""

import atexit
import itertools
import os
import signal
import sys
import threading

from orchestrator.cli import main

_EFFECTS = {"subprocess.Popen", "os.rename", "os.remove", "os.rmdir"}


def doom(last, delay):
    effects = itertools.count(1)

    def kill():
        os.killpg(0, signal.SIGKILL)

    def watch(event, args):
        writes = event == "open" and isinstance(args[0], str) and args[2] & (os.O_WRONLY | os.O_RDWR)
        makes = event == "os.mkdir" and not os.path.lexists(args[0])
        if not (event in _EFFECTS or writes or makes) or next(effects) != last:
            return
        if delay and not writes:
            threading.Timer(delay, kill).start()
            return
        try:
            if delay:
                os.open(args[0], args[2], 0o666)
        finally:
            kill()

    atexit.register(lambda: sys.stdout.write(f"effects: {next(effects) - 1}\n"))
    sys.addaudithook(watch)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    doom(int(sys.argv.pop(1)), float(sys.argv.pop(1)))
    main()
