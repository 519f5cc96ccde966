"""Work on another branch than the one that a test stands on."""

from contextlib import contextmanager


@contextmanager
def on_main(project):
    """The checkout ends where it began."""
    here = project.git("branch", "--show-current")
    project.git("switch", "-q", "main")
    yield
    project.git("switch", "-q", here)


def commit_to_main(project, files):
    with on_main(project):
        project.commit(files)
