"""The prerequisites that a plan draws as a Mermaid flowchart."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise, product

from orchestrator.patterns import pattern
from orchestrator.plan.draft import MAX_EDGES, Draft, Reference, too_large
from orchestrator.plan.ids import ID, TASK_WORD
from orchestrator.plan.markdown import Block
from orchestrator.plan.names import Names

_FLOWCHART = pattern(r"^[ \t]*+(?:graph|flowchart)\b", re.MULTILINE)
_NOT_AN_EDGE = pattern(r"\s*+(?:%%|(?:subgraph|style|classDef|class|click|linkStyle|direction|end)\b)")
_TOKEN = pattern(
    r"""(?P<arrow> (?:--|==|-\.)(?:\ [^-=.>\n]{1,80}+)?[-=.]{0,9}+> (?:\ ?\|[^|]{0,200}+\|)? )
    | (?P<node> \w++(?:[.-]\w++)*+ )
      (?: \ ?[\[({]{1,3}+ (?P<label> "[^"]{0,500}+" | (?:\[[^\]]{0,20}+\]|[^\])}]){0,500}+ ) [^\]&>=-]{0,80}?[\])}]++ )?
      (?: :::\w++ )?
    | (?P<cut> ; | [-~=.]{3,}+ )""",
    re.VERBOSE,
)
_LABEL = pattern(rf"\W{{0,4}}({TASK_WORD} ?)?({ID})(?: ?(?:[-–~]|\.\.) ?({ID}))?(?![A-Za-z0-9])", re.IGNORECASE)


def add_drawn(drafts: Sequence[Draft], outside: Sequence[Block], names: Names, plan: str) -> None:
    """Gives each task the prerequisites that the charts show.

    A chart of tasks alone says all there is to say about them. One with arrows to other things, such as whole
    phases, may leave some of the order out, so it only adds to the order of the document.
    """
    for block in outside:
        if block.language != "mermaid" or not _FLOWCHART.search(block.text):
            continue
        labels: dict[str, str] = {}
        arrows = list(_arrows(block, labels))
        tasks = {node: _tasks(node, label, names) for node, label in labels.items()}
        is_whole = all(tasks[node] for _, sources, targets in arrows for node in sources + targets)
        drawn: dict[str, list[Reference]] = {}
        edges = 0
        for line, *sides in arrows:
            sources, targets = ([id for node in side for id in tasks[node]] for side in sides)
            if (edges := edges + (len(sources) + 1) * len(targets)) > MAX_EDGES:
                raise too_large(plan, line, f"{MAX_EDGES:,} prerequisites")
            for source, target in product(sources, targets):
                drawn.setdefault(source, [])
                if source != target:
                    drawn.setdefault(target, []).append(Reference(source, line, drawn=True))
        # The tasks that share one node, as a group does, keep their order among themselves.
        inner = {id for ids in tasks.values() for id in ids[1:]}
        for id, references in drawn.items():
            draft = drafts[names.position[id]]
            draft.keeps_order |= draft.references is None and (id in inner or not is_whole)
            draft.references = (*(draft.references or ()), *references)


def _arrows(block: Block, labels: dict[str, str]) -> Iterator[tuple[int, list[str], list[str]]]:
    """Each arrow's line and the nodes at its two ends. Fills in `labels` on the way."""
    for line, text in enumerate(block.text.split("\n"), block.line + 1):
        if _NOT_AN_EDGE.match(text):
            continue
        chain: list[list[str]] = [[]]
        for token in _TOKEN.finditer(text):
            if node := token["node"]:
                chain[-1].append(node)
                labels[node] = token["label"] or labels.get(node, "")
            else:
                chain += [[]] if token["arrow"] else [[], []]
        yield from ((line, sources, targets) for sources, targets in pairwise(chain) if sources and targets)


def _tasks(node: str, label: str, names: Names) -> list[str]:
    """A node is named after its task, as in `T1`, or its label starts with the id."""
    by_name = names.named(node) if not node.isalpha() else []
    match = _LABEL.match(label)
    if not match or match[2].isalpha() or (by_name and match[2].isdecimal() and not match[1]):
        return by_name
    first, last = match[2], match[3]
    if not last and not names.named(first):
        first, _, last = first.partition("-")
    return (last and names.between(first, last)) or names.named(first) or by_name
