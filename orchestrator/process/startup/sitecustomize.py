"""Points this interpreter's editable installs at the worktree, in memory only.

Python imports this once it has read every .pth file. It runs in the project's interpreter, which may be an old one.
Putting the worktree first on the path would not do: a module that the work deleted would be found in the checkout.
"""

import os
import sys


def _moved(path: str) -> str:
    real = os.path.join(os.path.realpath(path), "")
    checkout, worktree = (
        os.path.join(os.path.realpath(os.environ[name]), "") for name in ("PHASEGATE_CHECKOUT", "PHASEGATE_WORKTREE")
    )
    if not real.startswith(checkout) or real.startswith(worktree) or "-packages" + os.sep in real[len(checkout) :]:
        return path
    return os.path.normpath(worktree + real[len(checkout) :])


def _source(entry: str) -> str:
    """The folder that a tree of links stands for, as setuptools' strict mode makes one."""
    if os.path.basename(entry).startswith("__editable__."):
        for folder, _, files in os.walk(entry):
            for link in (os.path.join(folder, name) for name in files):
                target, within = os.path.realpath(link), link[len(entry) :]
                if os.path.islink(link) and target.endswith(within):
                    return target[: -len(within)]
    return entry


def _redirect() -> None:
    for index, entry in enumerate(sys.path):
        source = _source(entry)
        # What only the checkout has is not code, but an environment or a build.
        if _moved(source) != source and os.path.exists(_moved(source)):
            sys.path[index] = _moved(source)
    for name, module in list(sys.modules.items()):
        if name.startswith("__editable__"):
            _move_all(getattr(module, "MAPPING", {}))
            for paths in getattr(module, "NAMESPACES", {}).values():
                paths[:] = map(_moved, paths)
        elif name == "editables.redirector":
            _move_all(module.RedirectingFinder._redirections)


def _move_all(mapping: "dict[str, str]") -> None:
    mapping.update({package: _moved(path) for package, path in mapping.items()})


def _run_the_one_this_hides() -> None:
    here = os.path.dirname(__file__)
    sys.path[:] = [entry for entry in sys.path if entry != here]
    this = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = this
        if error.name != __name__:
            raise


if "PHASEGATE_WORKTREE" in os.environ:
    _redirect()
_run_the_one_this_hides()
