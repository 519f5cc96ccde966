"""Lists, copies and removes files by the ten thousand. Paths are strings here: `Path` would double the time."""

import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

Sign = str
"""Changes whenever a file does. It has the time of the inode's last change, which no program can set back."""

FOLDER: Sign = "folder"

_NAMES_ITS_PLACE = re.compile(
    r"(^|/)(\.?bin/[^/]+|pyvenv\.cfg|[^/]+\.(pth|egg-link)|_+editable[^/]+\.py|direct_url\.json)$"
)
LARGEST_SCRIPT = 1 << 20


def walk(base: Path, root: str, *, follow: bool = False) -> Iterator[tuple[str, Sign]]:
    """`root` and all that is under it. With `follow`, a link at `root` stands for what it points to."""
    pending = [root]
    while pending:
        path = pending.pop()
        with suppress(OSError):
            found = os.stat(f"{base}/{path}", follow_symlinks=follow and path == root)
            if stat.S_ISDIR(found.st_mode):
                yield path, FOLDER
                pending += (f"{path}/{name}" for name in os.listdir(f"{base}/{path}"))
            elif stat.S_ISREG(found.st_mode) or stat.S_ISLNK(found.st_mode):
                yield path, f"{found.st_mode:o} {found.st_ino} {found.st_size} {found.st_ctime_ns}"


def copy(source: Path, target: Path, path: str, sign: Sign, *, relocate: bool = False) -> None:
    """With `relocate`, what names `source` names `target` in the copy: scripts, editable installs and links."""
    old, new = f"{source}/{path}", f"{target}/{path}"
    if sign == FOLDER:
        os.mkdir(new)
    elif stat.S_ISLNK(int(sign.partition(" ")[0], 8)):
        os.symlink(_relinked(old, source) if relocate else os.readlink(old), new)
    else:
        shutil.copy2(old, new)
        if relocate and _NAMES_ITS_PLACE.search(path) and os.path.getsize(new) < LARGEST_SCRIPT:
            relocate_file(Path(new), source, target)


def remove(path: Path) -> None:
    """Whatever it is, and read-only or not."""
    if path.is_symlink() or not path.is_dir():
        with suppress(FileNotFoundError, NotADirectoryError):
            path.unlink()
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        for name, sign in walk(path.parent, path.name):
            if sign == FOLDER:
                os.chmod(f"{path.parent}/{name}", stat.S_IRWXU)
        shutil.rmtree(path)


def _relinked(link: str, source: Path) -> str:
    folder, named = os.path.dirname(link), os.readlink(link)
    aim = os.path.normpath(os.path.join(folder, named))
    return os.path.relpath(aim, folder) if Path(aim).is_relative_to(source) else aim


def relocate_file(file: Path, source: Path, target: Path) -> None:
    data = file.read_bytes()
    # setuptools' strict mode installs a tree of links under build/, which no worktree has.
    place = rb"(?<![\w.-])" + re.escape(os.fsencode(source)) + rb"(?![\w.-]|/build/__editable__)"
    if b"\0" not in data and (moved := re.sub(place, lambda _: os.fsencode(target), data)) != data:
        file.chmod(file.stat().st_mode | stat.S_IWUSR)
        file.write_bytes(moved)
