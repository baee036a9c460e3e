"""The console in a real browser."""

import os
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from hivecorp_testing.programs import ROOT, program

AXE = ROOT / "clients/console/node_modules/axe-core/axe.min.js"
# Read before the tests hide the developer's settings. It names a build that isn't committed.
CONSOLE_DIR = os.getenv("HIVE_CONSOLE_DIR")
WIDE = {"width": 1280, "height": 800}
PHONE = {"width": 390, "height": 800}

# A wait ends as soon as what it waits for is there, so only a failure takes this long.
WAIT_MS = 60_000
expect.set_options(timeout=WAIT_MS)


@contextmanager
def chromium():
    """Keep the block short: while it lasts, this thread can't run an event loop of its own."""
    with sync_playwright() as playwright:
        options = {"executable_path": program("chromium"), "args": ["--disable-gpu"]}
        with playwright.chromium.launch(**options) as browser:
            yield browser


class Tab:
    """A page of the console. It has the methods of Playwright's Page, and notes what goes wrong."""

    def __init__(self, browser, url, token="", **options):
        stored = [{"name": "hive.token", "value": token}] if token else []
        state = {"cookies": [], "origins": [{"origin": url, "localStorage": stored}]}
        defaults = {"viewport": WIDE, "locale": "en-US", "reduced_motion": "reduce"}
        context = browser.new_context(base_url=url, storage_state=state, **defaults | options)
        context.set_default_timeout(WAIT_MS)
        self.page = context.new_page()
        self.problems = []
        self.failing_calls = set()
        """The RPCs that a test expects to fail, which the browser logs as errors; "*" is any."""
        self.page.on("console", self._note_message)
        self.page.on("pageerror", lambda error: self.problems.append(error.stack))
        self.page.on("request", lambda request: self._note_request(request.url, url))

    def __getattr__(self, name):
        return getattr(self.page, name)

    def _note_message(self, message):
        source = message.location["url"]
        expected = {"*", source.rpartition("/")[2]} & self.failing_calls
        if message.text.startswith("Failed to load resource") and expected:
            return
        if message.type in ("error", "warning"):
            self.problems.append(f"{message.text} ({source})")

    def _note_request(self, requested, own):
        if not requested.startswith(f"{own}/"):
            self.problems.append(f"loaded from another site: {requested}")

    def button(self, name):
        return self.page.get_by_role("button", name=name, exact=True)

    def link(self, name):
        return self.page.get_by_role("link", name=name, exact=True)

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def dialog(self, title):
        return self.page.get_by_role("dialog", name=title)

    def shows(self, text):
        expect(self.page.get_by_text(text).filter(visible=True).first).to_be_visible()

    def check(self):
        """The screen as it is passes axe's rules and fits: wide in light, and narrow in dark."""
        expect(self.page.locator(".loading")).to_have_count(0)
        if not self.page.evaluate("'axe' in window"):
            assert AXE.exists(), "axe is missing; run `make console`"
            self.page.evaluate(AXE.read_text())
        size = self.page.viewport_size
        for viewport, scheme in ((PHONE, "dark"), (WIDE, "light")):
            self.page.set_viewport_size(viewport)
            self.page.emulate_media(color_scheme=scheme)
            assert self.page.evaluate(_VIOLATIONS) == [], (viewport, scheme)
            assert self.page.evaluate(_OVERFLOWING) == [], viewport
        self.page.set_viewport_size(size)


_VIOLATIONS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"] });
    return violations.flatMap(({ id, nodes }) => nodes.map((n) => [id, n.html, n.failureSummary]));
}"""

_OVERFLOWING = """() => [...document.querySelectorAll("html, main, .page-body, .dialog-body")]
    .filter((element) => element.scrollWidth > element.clientWidth + 1)
    .map((element) => element.className || element.tagName)"""
