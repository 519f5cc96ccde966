from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from orchestrator.render.markdown import code, escape, fence

HOSTILE = st.lists(st.sampled_from([*"`*_[]()<>|#-+=~!&\\\n\t a1.", "```", "- [x] ", "<b>", "&lt;"])).map("".join)
SEEDED = settings(derandomize=True, database=None, max_examples=300, deadline=None)
PARSER = MarkdownIt().enable(["table", "strikethrough"])


def kinds(markdown):
    blocks = PARSER.parse(markdown)
    inline = {child.type for block in blocks for child in block.children or ()}
    return [block.type for block in blocks], inline - {"text", "code_inline"}


@SEEDED
@given(HOSTILE, st.sampled_from(["- {}", "## {}", "| a | b |\n| - | - |\n| {} | end |"]))
def test_escaped_text_adds_no_markup(text, place):
    assert kinds(place.format(escape(text + "a"))) == kinds(place.format("a"))


@SEEDED
@given(HOSTILE)
def test_code_and_fences_cannot_be_broken_out_of(text):
    assert kinds(f"a {code(text)}\n\n{fence(text, 2)}\n\nb") == kinds("a\n\n```\n```\n\nb")
