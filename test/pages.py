"""Looking at our pages in headless Chromium."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def visiting(browser, address):
    """The page, which may log nothing, open no dialog and ask for nothing outside itself."""
    page, faults = browser.new_page(), []

    def screen(route):
        if route.request.url.startswith(address):
            route.continue_()
        else:
            faults.append(route.request.url)
            route.abort()

    page.route("**/*", screen)
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.goto(address)
    yield page
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    page.close()
    assert not faults
