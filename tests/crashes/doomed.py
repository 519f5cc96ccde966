"""phasegate, killed with SIGKILL at its Nth effect: `python doomed.py N DELAY ARGS...`.

An effect is a process that it starts, or a file that it writes, renames or removes. With no delay the kill comes just
before the effect, and so just after the one before. With one, it also hits the git that has started meanwhile.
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
        if (event in _EFFECTS or writes) and next(effects) == last:
            threading.Timer(delay, kill).start() if delay else kill()

    atexit.register(lambda: sys.stdout.write(f"effects: {next(effects) - 1}\n"))
    sys.addaudithook(watch)


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    doom(int(sys.argv.pop(1)), float(sys.argv.pop(1)))
    main()
