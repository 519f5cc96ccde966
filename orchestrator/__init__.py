"""phasegate takes a Markdown task plan to reviewed, committed, archived work.

The command line is the interface. Only the names in `__all__` are public Python.
"""

__all__: list[str] = []
