"""The page in a real browser."""

import shlex
import shutil
import signal

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.sandbox import WORKS, task

CHROMIUM = shutil.which("chromium")
HOSTILE = """</pre></title></svg>"'><img src=x onerror=alert(1)><script>alert(1)</script>{{ 7*7 }}"""
PATIENCE = 60_000

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="the report's browser tests need `chromium` on PATH"),
]


@pytest.fixture
def page(sealed):
    """A tab that keeps its requests, and all that its console shows."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        tab = browser.new_page(viewport={"width": 1200, "height": 600})
        tab.requested, tab.complaints = [], []
        tab.on("request", lambda request: tab.requested.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            tab.on(event, lambda said: tab.complaints.append(str(said)))
        yield tab
        browser.close()


def test_a_saved_page_stands_alone_keeps_text_as_text_and_works_by_keyboard(project, page):
    quoted = shlex.quote(HOSTILE)
    first = task(1, f"Manual: {HOSTILE}", check=f"echo {quoted}; test -f 1.txt").replace("Make part", HOSTILE)
    project.plan(first, task(2))
    project.run(f"{WORKS}; echo {quoted} | tee '<img src=y>'", workflow="reviewed", expect=3)
    project.phasegate("reject", "-m", f"major: {HOSTILE}", expect=None)
    file = project.scratch / "report.html"
    project.phasegate("report", "-o", str(file))
    page.goto(file.as_uri())

    assert page.locator("img, script").count() == 0
    for part in ("#needs", "#graph", "#task-1 .diff", "#task-1 .check", "#reviews"):
        assert any(HOSTILE in text for text in page.locator(part).all_text_contents()), part

    def style(selector, name):
        return page.locator(selector).first.evaluate(f"node => getComputedStyle(node).{name}")

    def brightness(name):
        return sum(map(int, style("body", name)[4:-1].split(","))) / 3

    for scheme, sign in (("light", 1), ("dark", -1)):
        page.emulate_media(color_scheme=scheme)
        assert sign * (brightness("backgroundColor") - brightness("color")) > 180

    page.keyboard.press("Tab")
    page.keyboard.press("Tab")
    assert style(":focus", "outlineStyle") == "solid"
    for key in ("Enter", "Tab", "Tab"):
        page.keyboard.press(key)
    assert style(":focus rect", "strokeWidth") == "3.5px"
    expect(page.locator("#task-1")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.locator("#task-1")).to_be_visible()

    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert (page.requested, page.complaints) == ([file.as_uri()], [])


def test_a_served_page_follows_the_run_and_keeps_the_readers_place(project, serve, page):
    project.plan(task(1), task(2))
    project.run(WORKS, "--task", "1", expect=None)
    server, url = serve()
    page.goto(url)
    check = page.locator("#task-1 .check summary")
    page.click("#row-task-1 > summary")
    check.click()
    check.evaluate("node => node.scrollIntoView()")
    top = check.bounding_box()["y"]

    project.run()
    expect(page).to_have_title("plan: complete, 2 of 2 done", timeout=PATIENCE)
    expect(page.locator("#task-1 .check pre")).to_be_visible()
    expect(check).to_be_focused()
    assert check.bounding_box()["y"] == pytest.approx(top, abs=2)
    assert (set(page.requested), page.complaints) == ({url}, [])
    updated = page.text_content("main")
    page.reload()
    assert page.text_content("main") == updated

    server.send_signal(signal.SIGTERM)
    server.wait()
    expect(page.get_by_role("status")).to_contain_text("out of date", timeout=PATIENCE)
