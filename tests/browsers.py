"""Opening a page in Chromium, which the fixture `browser` starts."""

import shutil

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP = {"viewport": {"width": 1280, "height": 800}}
PHONE = {"viewport": {"width": 375, "height": 667}, "has_touch": True, "is_mobile": True}


def launched(playwright):
    return playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)


def drawn(page):
    page.evaluate("new Promise((go) => requestAnimationFrame(() => setTimeout(go)))")
    page.wait_for_selector("body[data-drawn]", timeout=240_000)
    return page


def opened(browser, path, device):
    return drawn(visited(browser, path.as_uri(), device))


def visited(browser, address, device):
    page = browser.new_page(**device)
    page.faults, page.requests_made = [], []
    page.on("console", lambda message: message.type == "error" and page.faults.append(message.text))
    page.on("pageerror", lambda error: page.faults.append(str(error)))
    page.on("request", lambda request: page.requests_made.append(request.url))
    page.set_default_timeout(60_000)
    page.goto(address, timeout=240_000)
    return page


def unfold(page, folds="details"):
    page.evaluate("(folds) => document.querySelectorAll(folds).forEach((fold) => (fold.open = true))", folds)
    return drawn(page)
