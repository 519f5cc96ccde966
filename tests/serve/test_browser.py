"""A whole review, in each real browser."""

import json
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import Error, sync_playwright
from websockets.sync.client import connect

from tests.reviews.desk import FIXES
from tests.sandbox import WORKS, wait_for

HOSTILE = """</div>"'><img src=x onerror=alert(1)><script>alert(1)</script>"""

pytestmark = pytest.mark.slow


class Chromium:
    def __init__(self, tab):
        self.tab, self.goto, self.click, self.type = tab, tab.goto, tab.click, tab.keyboard.type

    def value(self, script):
        try:
            return self.tab.evaluate(script)
        except Error:
            return None

    def escape(self):
        self.tab.keyboard.press("Escape")


class Firefox:
    """Debian's build, through WebDriver BiDi. Playwright drives only a build of its own."""

    def __init__(self, socket):
        self._socket = socket
        self._call("session.new", capabilities={})
        self._tab = self._call("browsingContext.create", type="tab")["context"]

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        return json.loads(self._socket.recv(90)).get("result", {})

    def _perform(self, kind, *actions):
        self._call("input.performActions", context=self._tab, actions=[{"type": kind, "id": kind, "actions": actions}])

    def goto(self, url):
        self._call("browsingContext.navigate", context=self._tab, url=url, wait="complete")

    def value(self, script):
        answer = self._call("script.evaluate", expression=script, target={"context": self._tab}, awaitPromise=True)
        return answer.get("result", {}).get("value")

    def click(self, selector):
        """Like Playwright, it waits until the element holds still under the pointer. A late diff can move it."""
        wait_for(lambda: self._aim_at(selector), 90)
        self._perform("pointer", {"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0})

    def _aim_at(self, selector):
        self.value(f"(window.aim = document.querySelector({selector!r})).scrollIntoView({{block: 'center'}})")
        box = self._box_when_drawn()
        x, y = int(box["x"] + box["width"] / 2), int(box["y"] + box["height"] / 2)
        self._perform("pointer", {"type": "pointerMove", "x": x, "y": y})
        return self._box_when_drawn() == box and self.value(f"aim.contains(document.elementFromPoint({x}, {y}))")

    def _box_when_drawn(self):
        self.value("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return json.loads(self.value("JSON.stringify(aim.getBoundingClientRect())"))

    def type(self, text):
        self._perform("key", *({"type": way, "value": key} for key in text for way in ("keyDown", "keyUp")))

    def escape(self):
        self.type("\ue00c")


@pytest.fixture(params=["chromium", "firefox-esr"])
def browser(request, sealed, tmp_path):
    if not (program := shutil.which(request.param)):
        pytest.skip(f"it needs `{request.param}` on PATH")
    if request.param == "chromium":
        with sync_playwright() as playwright:
            tab, errors = playwright.chromium.launch(executable_path=program).new_page(), []
            tab.on("pageerror", lambda error: errors.append(error))
            yield Chromium(tab)
            assert not errors
        return
    (profile := tmp_path / "profile").mkdir()
    command = [program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(found[0] for line in process.stderr if (found := re.search(r"ws://\S+", line)))
            with connect(f"{url}/session", proxy=None, open_timeout=90) as socket:
                yield Firefox(socket)
        finally:
            process.terminate()


@pytest.fixture
def shows(browser):
    def wait(selector, text=""):
        script = f"document.readyState == 'complete' && document.querySelector({selector!r})?.textContent + ' '"
        wait_for(lambda: (found := browser.value(script)) and found != "undefined " and text in found, 90)

    return wait


def test_an_answer_outlives_an_update_of_the_page(project, serve, browser, shows):
    project.plan()
    project.run("echo 'QUESTION: Which port?'", expect=None)
    browser.goto(f"{serve()[1]}item?item=plan")
    browser.click("#needs textarea")
    browser.type("Port 80/tcp.")
    project.phasegate("note", "Still here.")
    shows("#notes", "Still here.")
    browser.click("[value=reply]")
    shows("#standing", "Ready to run")
    project.run()
    assert "Port 80/tcp." in project.brief("1.2")


def test_the_verdict_holds_still_while_a_diff_above_it_arrives(project, serve, browser, shows):
    project.plan()
    (project.scratch / "wide").write_text(f"{'a line that wraps ' * 20}\n" * 700)
    (project.scratch / "first").write_text("A line.\n" * 200)
    project.run(f"{WORKS}; cp {project.scratch}/first {project.scratch}/wide .", workflow="reviewed", expect=3)
    browser.goto(f"{serve()[1]}review?item=plan")
    held = "(url) => new Promise((go) => window.release = go).then(() => plain(url))"
    browser.value(f"window.plain = fetch; window.fetch = {held}; 0")
    browser.type("v")
    wait_for(lambda: browser.value("Boolean(window.release)"), 90)
    place = "document.querySelector('[value=WARN]').getBoundingClientRect().y"
    before = browser.value(place)
    browser.value("release()")
    shows("[data-path=wide] .diff", "a line that wraps")
    assert browser.value(place) == pytest.approx(before, abs=2)


def test_a_whole_review_in_a_browser(project, serve, browser, shows):
    project.commit({"test_sum.py": "def test_sum():\n    assert 1 + 1 == 2\n"})
    project.plan()
    (project.scratch / "odd").write_text(f"{HOSTILE}\n" * 700)
    script = f"{WORKS}; echo 'def test_sum(): pass' > test_sum.py; cp {project.scratch}/odd odd.html"
    project.run(script, workflow="reviewed", expect=3)
    server, address = serve()
    browser.goto(address)
    browser.click("#needs .button")
    shows("#file-1", "test_sum.py")
    browser.click("#boxes [data-goto]")
    shows(".diff > :focus", "test_sum")
    browser.type("njc")
    browser.type("<b>Too short</b>")
    browser.escape()
    browser.type("n")
    shows("#file-3", HOSTILE)
    browser.click("#file-3 [data-n='7']")
    browser.type("Why this?")
    browser.click("#boxes input")
    shows("#boxes input:checked")

    browser.goto(f"{address}review?item=plan")
    shows("#comments", "1.txt:1 <b>Too short</b>")
    assert browser.value("document.querySelector('#file-2 textarea').value") == "<b>Too short</b>"
    assert browser.value("document.querySelector('#boxes input').checked && !document.querySelector('img')")

    project.commit({"by-hand.txt": "Mine.\n"})
    browser.click("[value=WARN]")
    shows("#verdict .refusal", "has changed since this page was loaded")
    browser.goto(f"{address}review?item=plan")
    browser.click("[value=refresh]")
    shows("main:not(:has(#refresh)) #comments", "odd.html:7 Why this?")
    browser.click("[value=WARN]")
    shows("#reviews", "major: odd.html:7 Why this?")

    project.run(FIXES, workflow="reviewed", expect=3)
    browser.goto(f"{address}review?item=plan")
    shows("#files h2", "Since round 0")
    shows("#boxes", "odd.html was not changed")
    browser.click("[value=PASS]")
    shows("#verdict .refusal", "PASS needs this box ticked")
    for _ in range(browser.value("document.querySelectorAll('#boxes input:not(:checked)').length")):
        browser.click("#boxes input:not(:checked)")
    browser.click("[value=PASS]")
    shows("#standing", "Complete")
    assert project.status()["standing"] == "complete"

    server.terminate()
    shows("#trouble", "the server does not answer")
