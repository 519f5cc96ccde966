"""Compiles each template once in a process. Every command makes a new environment, and would compile them again."""

import jinja2

_compile = jinja2.Environment.compile
CODE = {}
_OPTIONS = ("autoescape", "finalize", "trim_blocks", "lstrip_blocks", "keep_trailing_newline", "undefined")


def _plain(option):
    """In a form that another process can read."""
    return f"{option.__module__}.{option.__qualname__}" if hasattr(option, "__qualname__") else repr(option)


def _compile_once(environment, source, *args, **kwargs):
    if not isinstance(source, str) or kwargs:
        return _compile(environment, source, *args, **kwargs)
    # The code depends on these too. Jinja's own bytecode cache would mix up a document and a prompt.
    values = type(environment), *(getattr(environment, name) for name in _OPTIONS)
    options = *map(_plain, values), *environment.filters
    if (key := (source, args, options)) not in CODE:
        CODE[key] = _compile(environment, source, *args)
    return CODE[key]


def keep_compiled_templates():
    jinja2.Environment.compile = _compile_once
