import os
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from browser.tab import Tab
from c4rl.settings.commands import ServeSettings
from c4rl.web.app import listen, serving
from c4rl.web.desk import Desk
from c4rl.web.roster import Roster

NEVER_MS = 60_000  # after which a test has hung
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def browser():
    firefox = os.environ.get("FIREFOX")
    program = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not (firefox or program):
        pytest.exit("no Chromium: install the system's chromium package, or set CHROMIUM to its path", 1)
    expect.set_options(timeout=NEVER_MS)
    with sync_playwright() as playwright:
        if firefox:  # an ordinary one, which is driven by WebDriver BiDi
            yield playwright.firefox.launch(channel="moz-firefox", executable_path=firefox)
        else:
            yield playwright.chromium.launch(executable_path=program, args=FLAGS)


@pytest.fixture(scope="session")
def server():
    """Gives a server's address and its desk, for the length of a `with` block."""

    @contextmanager
    def start(*agents, prepared=True, **changes):
        settings = ServeSettings(**{"agent": agents, "port": 0, "seconds": 600, "table_mb": 8} | changes)
        with ExitStack() as stack:
            desk = Desk(Roster(settings, stack), settings)
            if prepared:
                desk.prepare()
            listener = stack.enter_context(listen(settings.host, settings.port))
            yield stack.enter_context(serving(desk, listener)), desk

    return start


@pytest.fixture(scope="session")
def rightmost(tmp_path_factory):
    """The spec of an agent whose moves a test can foresee."""
    file = tmp_path_factory.mktemp("agents") / "edge.py"
    file.write_text("def rightmost(position):\n    return position.legal_actions()[-1]\n")
    return f"py:{file}:rightmost"


@pytest.fixture(scope="session")
def home(server, rightmost):
    with server(rightmost, "pretrained@16", "pretrained@0") as (address, _):
        yield address


@pytest.fixture
def visit(browser, home):
    """Opens a tab. The test fails if its scripts raise, or if it asks anything of another site."""
    tabs = []

    def open_tab(address=home, *, window=None, **query):
        context = browser.new_context(**window or {})
        context.set_default_timeout(NEVER_MS)
        page = context.new_page()
        # A page's first route takes effect late, and a request can slip past it. So that one matches nothing.
        page.route("**/nothing", lambda route: route.continue_())
        tabs.append(Tab(page, address))
        return tabs[-1].go(**query)

    yield open_tab
    for tab in tabs:
        tab.page.context.close()
    assert [fault for tab in tabs for fault in tab.faults] == []
