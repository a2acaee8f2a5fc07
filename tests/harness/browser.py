"""Drives the console in headless Chromium."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self

from playwright.sync_api import Browser, ConsoleMessage, Locator, Request, expect, sync_playwright

from harness.server import Server, password_of
from harness.system import wait_until

PATIENCE_MS = 60_000  # It only catches hangs.
MAX_TABS = 150

expect.set_options(timeout=PATIENCE_MS)


@contextmanager
def launch() -> Iterator[Browser]:
    if not (program := os.environ.get("TARN_CHROMIUM")):
        raise RuntimeError(
            "no browser was found; install the package chromium, or set TARN_CHROMIUM"
        )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program,
            # No name resolves, so the browser's own services stay off the network too.
            args=["--disable-gpu", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


class Console:
    """A tab with a profile of its own.

    Leaving its `with` checks that no script failed, that nothing broke the content security policy,
    and that every request went to the server.
    """

    def __init__(self, browser: Browser, server: Server) -> None:
        self.server = server
        self.context = browser.new_context(viewport={"width": 1280, "height": 800}, locale="en-GB")
        self.context.set_default_timeout(PATIENCE_MS)
        self.page = self.context.new_page()
        self.requests: list[Request] = []
        self._faults: list[str] = []
        self.page.on("request", lambda request: self.requests.append(request))  # noqa: PLW0108
        self.page.on("pageerror", lambda error: self._faults.append(str(error)))
        self.page.on("console", self._note)

    def _note(self, message: ConsoleMessage) -> None:
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            self._faults.append(message.text)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.context.close()
        assert not self._faults, self._faults
        strays = [r.url for r in self.requests if not r.url.startswith(f"{self.server.url}/")]
        assert not strays, strays

    def log_in(self, user: str = "admin") -> None:
        self.page.goto(self.server.url)
        self.field("User").fill(user)
        self.field("Password").fill(password_of(user))
        self.click("Log in")
        expect(self.role("heading", "Overview")).to_be_visible()

    def visit(self, path: str) -> None:
        self.page.goto(f"{self.server.url}/#/{path}")

    def role(self, role: Any, name: str | None = None) -> Locator:
        return self.page.get_by_role(role, name=name, exact=True)

    def field(self, label: str) -> Locator:
        return self.page.get_by_label(label, exact=True)

    def click(self, name: str) -> None:
        """A button or a link, in the open dialog if there is one, once it is enabled."""
        # One selector, so that each try sees whether a dialog has opened or closed meanwhile.
        scope = self.page.locator("dialog[open], body:not(:has(dialog[open]))")
        button, link = (scope.get_by_role(r, name=name, exact=True) for r in ("button", "link"))
        button.or_(link).click()

    def sees(self, text: str) -> None:
        expect(self.page.get_by_text(text).first).to_be_visible()

    def wait_until(self, done: Callable[[], object], what: str) -> None:
        def probe() -> object:
            self.page.wait_for_timeout(1)  # Requests are noted only during a call to the page.
            return done()

        wait_until(probe, what)

    def row(self, text: str) -> Locator:
        return self.role("row").filter(has_text=text)

    def write(self, sql: str) -> None:
        """In the worksheet, in place of what is there."""
        self.role("textbox", "SQL").click()
        self.page.keyboard.press("Control+a")
        self.page.keyboard.insert_text(sql)

    def run(self, sql: str) -> None:
        self.write(sql)
        self.click("Run all")

    def expect_cells(self, *cells: str) -> None:
        """Those of the worksheet's result, row by row."""
        expect(self.role("group", "Rows").locator("tbody td")).to_have_text(list(cells))

    def tab_to(self, target: Locator) -> None:
        """Presses Tab until `target` has the focus, which must then show."""
        expect(target).to_be_visible()
        for _ in range(MAX_TABS):
            if target.evaluate("element => element.matches(':focus')"):
                break
            self.page.keyboard.press("Tab")
        expect(target).to_be_focused()
        assert self.page.evaluate(
            """[document.activeElement, document.activeElement.parentElement]
               .some(element => getComputedStyle(element).outlineStyle !== 'none')"""
        )

    def calls(self, name: str) -> list[Any]:
        """The bodies of the page's calls of that name so far."""
        return [r.post_data_json for r in self.requests if r.url.endswith(f"/api/{name}")]
