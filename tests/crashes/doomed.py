"""phasegate, struck just before its Nth effect: `python doomed.py N BLOW ARGS...`.

An effect is a process that it starts, or a file or folder that it makes, writes, renames or removes. BLOW is one of:

- A number of seconds, after which it is killed. A git is hit wherever it has got to, and a file is opened but empty.
- `full`. From then on no file can grow: not ours, nor git's, nor an agent's.
- A shell command.
"""

import atexit
import itertools
import os
import resource
import signal
import sys
import threading

from orchestrator.cli import main

_EFFECTS = {"subprocess.Popen", "os.rename", "os.remove", "os.rmdir"}


def kill():
    os.killpg(0, signal.SIGKILL)


def deal(blow, event, args):
    if blow == "full":
        resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))
    elif not blow[0].isdigit():
        os.system(blow)
    elif event != "open":
        threading.Timer(float(blow), kill).start()
    else:
        try:
            os.open(args[0], args[2], 0o666)
        finally:
            kill()


def doom(point, blow):
    effects = itertools.count(1)

    def watch(event, args):
        writes = event == "open" and isinstance(args[0], str) and args[2] & (os.O_WRONLY | os.O_RDWR)
        makes = event == "os.mkdir" and not os.path.lexists(args[0])
        if (event in _EFFECTS or writes or makes) and next(effects) == point:
            deal(blow, event, args)

    # A write past the limit then fails, as on a full disk, and does not end the program that tried it.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGXFSZ])
    atexit.register(lambda: sys.stdout.write(f"effects: {next(effects) - 1}\n"))
    sys.addaudithook(watch)


def run(point, blow):
    sys.dont_write_bytecode = True
    doom(point, blow)
    main()


if __name__ == "__main__":
    run(int(sys.argv.pop(1)), sys.argv.pop(1))
