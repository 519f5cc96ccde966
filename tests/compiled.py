"""Compiles each template once in a process. Every command makes a new environment, and would compile them again."""

import jinja2

_compile = jinja2.Environment.compile
_CODE = {}
_OPTIONS = ("autoescape", "finalize", "trim_blocks", "lstrip_blocks", "keep_trailing_newline", "undefined")


def _compile_once(environment, source, *args, **kwargs):
    if not isinstance(source, str) or kwargs:
        return _compile(environment, source, *args, **kwargs)
    # The code depends on these too. Jinja's own bytecode cache would mix up a document and a prompt.
    options = type(environment), *(getattr(environment, name) for name in _OPTIONS), *environment.filters
    if (key := (source, args, options)) not in _CODE:
        _CODE[key] = _compile(environment, source, *args)
    return _CODE[key]


def keep_compiled_templates():
    jinja2.Environment.compile = _compile_once
