import shutil

import pytest


@pytest.fixture(scope="package")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("there is no chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu", "--disable-quic"]
        )


@pytest.fixture
def visit(browser):
    """Opens a file, and checks that it asks for nothing else and raises no error or dialog."""
    page, trouble = browser.new_page(viewport={"width": 1200, "height": 900}), []
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", lambda error: trouble.append(error))
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda asked: asked.is_navigation_request() or trouble.append(asked.url))

    def open_file(path):
        page.goto(path.as_uri())
        return page

    yield open_file
    page.close()
    assert trouble == []
