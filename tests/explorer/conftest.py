import shutil

import pytest

QUIET = [
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("install Chromium to test the explorer's page")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Open a document. Whatever the test then does, it must log nothing and request nothing."""
    tab, file = browser.new_page(viewport={"width": 1100, "height": 900}), tmp_path / "page.html"
    messages, requests = [], set()
    tab.on("console", lambda message: messages.append(message.text))
    tab.on("pageerror", lambda error: messages.append(error))
    tab.on("request", lambda request: requests.add(request.url))

    def show(html):
        file.write_bytes(html.encode())
        tab.goto(file.as_uri())
        return tab

    yield show
    tab.close()
    assert messages == []
    assert requests == {file.as_uri()}
