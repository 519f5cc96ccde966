"""The manual says what is so."""

import re
import shlex
from pathlib import Path

from orchestrator.settings import Settings, read_settings
from tests.evidence.suites import agent_writing

ROOT = Path(__file__).parents[2]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def test_the_quick_start_takes_its_plan_to_main(project, monkeypatch):
    section = (ROOT / "README.md").read_text().partition("## Run your own plan")[2].partition("\n## Limits")[0]
    plan, commands = re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)[:2]
    passing = "def test_it():\n    pass\n"
    work = {"1.1": {"app/export.py": "", "tests/test_export.py": passing}, "2.1": {"tests/test_routes.py": passing}}
    project.commit({".gitignore": "__pycache__/\n"})
    project.write(
        {"plan.md": plan, "phasegate.yaml": f"agent: mine\nagents:\n  mine: {agent_writing(project, work)!r}"}
    )
    monkeypatch.setenv("EDITOR", "perl -pi -e 's/^- . . PASS/- [x] PASS/'")
    for line in commands.splitlines():
        program, *args = shlex.split(line, comments=True)
        assert program == "phasegate"
        assert project.phasegate(*args, expect=None).code in (0, 3)
    assert project.landed("main") == ["1", "2"]


def test_every_link_leads_somewhere_and_every_page_is_listed():
    linked = set()
    for page in PAGES:
        prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
            linked |= {(page.parent / target).resolve()} if page.name == "README.md" else set()
    assert set(ROOT.glob("docs/*.md")) <= linked


def test_every_link_to_a_section_finds_its_heading():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\(([\w./-]*)#([^)]+)\)", page.read_text()):
            headings = re.findall(r"^#+ (.*)", (page.parent / (target or page.name)).read_text(), re.MULTILINE)
            anchors = {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}
            assert anchor in anchors, f"{page.name} links to {target}#{anchor}"


def test_each_guarantee_names_tests_that_exist():
    defined = set(re.findall(r"^def (test_\w+)", "\n".join(p.read_text() for p in ROOT.glob("tests/**/*.py")), re.M))
    opening, *guarantees = (ROOT / "docs/guarantees.md").read_text().split("\n## ")
    for section in (opening, *guarantees):
        named = set(re.findall(r"`(test_\w+)`", section))
        assert named, section.partition("\n")[0]
        assert not named - defined


def test_the_defaults_in_the_manual_are_the_real_ones():
    shown = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/settings.md").read_text(), re.DOTALL)[0]
    assert read_settings(shown.encode()) == Settings()
    assert set(re.findall(r"^\w+", shown, re.MULTILINE)) == set(Settings.__struct_encode_fields__)
