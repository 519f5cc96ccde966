"""The command line: reads a request, calls the command, presents the answer and picks the exit code."""

import gc
import sys

_ALLOCATIONS_PER_COLLECTION = 100_000


def main() -> None:
    # Most commands end before they have garbage worth looking for, and imports are when Python would look most.
    gc.set_threshold(_ALLOCATIONS_PER_COLLECTION)
    from orchestrator.cli.group import run

    code = run()
    gc.freeze()
    sys.exit(code)
