import os
from pathlib import Path

import pytest

from browsing import CHROMIUM, DRIVER, Page


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    if not (CHROMIUM and DRIVER):
        absent = pytest.fail if os.environ.get("OSSA_NEEDS_BROWSER") else pytest.skip
        absent("the browser tests need chromium and chromedriver on the PATH")
    page = Page(tmp_path_factory.mktemp("downloads"))
    yield page
    page.driver.quit()


@pytest.fixture
def page(browser, request):
    """With OSSA_SCREENSHOTS, each test leaves a picture of its last page in that folder."""
    browser.errors()
    yield browser
    if folder := os.environ.get("OSSA_SCREENSHOTS"):
        browser.driver.save_screenshot(Path(folder, f"{request.node.name}.png"))
    browser.driver.get("about:blank")
