"""Running the app in this process, and asking it for pages as a browser would."""

import html
import re
import time
from contextlib import contextmanager
from urllib.parse import parse_qs, urlsplit

import httpx

from whatwins.app.serving import running_app


class Served:
    def __init__(self, address):
        self.address, self.token = address, parse_qs(urlsplit(address).query)["token"][0]
        self.origin = address.partition("/?")[0]
        self.client = httpx.Client(base_url=self.origin, follow_redirects=True, timeout=240, trust_env=False)

    def get(self, path, **options):
        return self.client.get(path, params={**options, "token": self.token})

    def upload(self, content, name):
        return self.client.post("/files", params={"name": name, "token": self.token}, content=content)

    def finished(self, path, **options):
        """The page, once no work on it is under way."""
        answer = self.get(path, **options)
        while watched := attribute(answer.text, "data-watch"):
            self.client.get(watched)
            answer = self.client.get(answer.url)
        return answer.text

    def press(self, page, button):
        (address,) = re.findall(f'id="{button}" data-post="(.*?)"', page)
        self.client.post(html.unescape(address)).raise_for_status()


@contextmanager
def served(*sources, **options):
    with running_app(sources, options) as (address, _):
        app = Served(address)
        with app.client:
            yield app


def attribute(page, name):
    found = re.search(f' {name}="(.*?)"', page)
    return found and html.unescape(found[1])


def error_of(page):
    found = re.search(r'<p class="error" role="alert">(.*?)</p>', page, re.S)
    return found and html.unescape(re.sub("</?code>", "`", found[1]))


def command_of(page):
    return html.unescape(re.search(r'<p class="command"><code>(.*?)</code>', page)[1])


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (met := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return met
