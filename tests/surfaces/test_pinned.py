"""What journals, projects' own templates and scripts rely on. It may grow, and nothing in it may be renamed or removed.

Each file in `pinned/` is a list of facts. `PHASEGATE_PIN=add scripts/test tests/surfaces/test_pinned.py` adds the new
ones. To give one up, delete its line.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path, PurePath

import jinja2
import msgspec.inspect
import pytest
from jinja2 import nodes

from orchestrator.journal.records import Record
from tests.pulls.conftest import hub  # noqa: F401
from tests.surfaces import tour

pytestmark = pytest.mark.scenario

ROOT = Path(__file__).parents[2]
TEMPLATES = {str(file.relative_to(ROOT / "templates")): file for file in (ROOT / "templates").rglob("*.j2")}
PIN = os.environ.get("PHASEGATE_PIN") == "add"
DEEPEST = 5


def pinned(name):
    return set((Path(__file__).with_name("pinned") / f"{name}.txt").read_text().splitlines())


def lost(name, facts):
    if PIN:
        text = "".join(f"{fact}\n" for fact in sorted(pinned(name) | set(facts)))
        (Path(__file__).with_name("pinned") / f"{name}.txt").write_text(text)
    return sorted(pinned(name) - set(facts))


def stored_fields(kind, path):
    """By the names in the file, so a class without a tag is free to change its own."""
    if isinstance(kind, msgspec.inspect.StructType) and kind.tag:
        yield (path := f"{path}({kind.tag_field}={kind.tag})")
    for number, field in enumerate(getattr(kind, "fields", ())):
        by_place = isinstance(kind, msgspec.inspect.NamedTupleType) or getattr(kind, "array_like", False)
        yield (inner := f"{path}.{f'{number}:' if by_place else ''}{field.encode_name}")
        yield from stored_fields(field.type, inner)
    for each in getattr(kind, "types", ()):
        yield from stored_fields(each, path)
    for part in ("item_type", "value_type"):
        if hasattr(kind, part):
            yield from stored_fields(getattr(kind, part), f"{path}[]")


def test_records_keep_their_tags_and_fields():
    assert not lost("records", set(stored_fields(msgspec.inspect.type_info(Record), "record")))


def names_read(file):
    """In every branch, whether or not the tour takes it."""
    tree = jinja2.Environment().parse(file.read_text())
    yield from (f".{node.attr}" for node in tree.find_all(nodes.Getattr))
    yield from (f"macro {node.name}" for node in tree.find_all(nodes.Macro))
    for node in tree.find_all(nodes.Filter):
        paths = [keyword.value for keyword in node.kwargs if keyword.key == "attribute"]
        paths += node.args[:1] if node.name in ("selectattr", "rejectattr", "groupby") else []
        constants = (str(path.value) for path in paths if isinstance(path, nodes.Const))
        yield from (f".{name}" for path in constants for name in path.split("."))


def test_templates_keep_their_names_and_read_the_same_attributes():
    facts = {f"{name} {read}" for name, file in TEMPLATES.items() for read in names_read(file)}
    assert not lost("templates", facts | TEMPLATES.keys())


def reachable(value, path, names, depth=DEEPEST):
    """What a template can get from a value by those `names`, whatever classes it is made of."""
    yield path
    if not depth or value is None or isinstance(value, str | bytes | int | float | PurePath) or callable(value):
        return
    if isinstance(value, Mapping):
        for key, each in value.items():
            yield from reachable(each, f"{path}.{key}" if key in names else f"{path}[]", names, depth - 1)
    elif isinstance(value, list | tuple | set | frozenset) and not hasattr(value, "_fields"):
        for each in value:
            yield from reachable(each, f"{path}[]", names, depth)
    else:
        methods_of_tuples = set(dir(tuple)).difference(value._fields) if isinstance(value, tuple) else ()
        for name in names.intersection(dir(value)).difference(methods_of_tuples):
            # A property need not have a value in every state.
            with suppress(Exception):
                yield from reachable(getattr(value, name), f"{path}.{name}", names, depth - 1)


def name_of(template):
    return template.filename.rpartition("templates/")[2]


def shape(value, path):
    kinds = {dict: "object", list: "array", str: "string", bool: "boolean", int: "number", float: "number"}
    yield f"{path}: {kinds.get(type(value), 'null')}"
    if isinstance(value, dict):
        for key, each in value.items():
            yield from shape(each, f"{path}.{key}")
    elif isinstance(value, list):
        for each in value:
            yield from shape(each, f"{path}[]")


def test_templates_get_the_same_values_and_commands_give_the_same_json(project, hub, monkeypatch):  # noqa: F811
    reads = [fact.split(" .") for fact in pinned("templates") if " ." in fact]
    given, answers, loaded = set(), set(), []
    render, load = jinja2.Template.render, jinja2.Environment.get_template

    def watched_render(template, *args, **kwargs):
        before = len(loaded)
        text = render(template, *args, **kwargs)
        parts = [name_of(template), *loaded[before:]]
        names = {name for part, name in reads if part in parts}
        for variable, value in dict(*args, **kwargs).items():
            given.update(reachable(value, f"{parts[0]} {variable}", names))
        return text

    def watched_load(environment, *args, **kwargs):
        template = load(environment, *args, **kwargs)
        loaded.append(name_of(template))
        return template

    def ask(*words, expect=0):
        answer = project.phasegate(*words, "--json", expect=expect).json
        flags = [word for word in words if word in ("--all", "--dry-run", "--github", "--clean")]
        answers.update(shape(answer, f"{'error' if 'error' in answer else ' '.join([words[0], *flags])} $"))
        assert ("error" in answer) == (expect == 2), answer

    monkeypatch.setattr(jinja2.Template, "render", watched_render)
    monkeypatch.setattr(jinja2.Environment, "get_template", watched_load)
    for leg in (tour.setting_up, tour.whole_item, tour.several_items):
        leg(project, ask)
    tour.pull_request(project, ask, hub)
    tour.job_summary(project, monkeypatch)
    tour.documents(project, ask)

    assert (lost("values", given), lost("json", answers)) == ([], [])
    # The live page's script is given nothing.
    assert TEMPLATES.keys() - loaded <= {"report/live.js.j2"}
    manual = re.split(r"(?m)^## ", (ROOT / "docs/commands.md").read_text())[1:-1]
    assert {part.split()[0] for part in manual if "`--json`" in part} <= {fact.split()[0] for fact in answers}
