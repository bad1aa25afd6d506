"""A made-up web site that writes and rotates a real access log."""

import asyncio
import random
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from tailsess import log
from tailsess.service import Handle

ARRIVALS_A_SECOND = 1.5
ROTATION_SECONDS = 20
NETWORKS = ("192.0.2.", "198.51.100.", "203.0.113.", "2001:db8::")  # Reserved for documentation.
BROWSERS = (
    "Mozilla/5.0 (Windows NT 10.0; Win64; x64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0"
    " Safari/537.36",
    "Mozilla/5.0 (iPhone; CPU iPhone OS 18_6 like Mac OS X) AppleWebKit/605.1.15 (KHTML, like Gecko)"
    " Version/18.6 Mobile/15E148 Safari/604.1",
    "Mozilla/5.0 (X11; Linux x86_64; rv:143.0) Gecko/20100101 Firefox/143.0",
)
CRAWLERS = (
    "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
    "Mozilla/5.0 (compatible; bingbot/2.0; +http://www.bing.com/bingbot.htm)",
)
REFERRERS = ("-", "-", "https://search.example/?q=shop", "https://news.example/", "https://blog.example/post")
LINKS = {
    "/": ("/products", "/pricing", "/blog"),
    "/blog": ("/blog/launch", "/blog/old-post", "/"),
    "/blog/launch": ("/products", "/pricing"),
    "/pricing": ("/signup", "/products"),
    "/products": ("/products/kettle", "/products/teapot"),
    "/products/kettle": ("/cart", "/products"),
    "/products/teapot": ("/cart", "/products"),
    "/cart": ("/checkout", "/products"),
}
MISSING = "/blog/old-post"


class DemoSite:
    def __init__(self, path: Path, seconds: float | None) -> None:
        self.path = path
        self._seconds = seconds
        path.touch()

    async def serve(self, _handle: Handle) -> None:
        log.info("following a log of made-up visitors; Ctrl-C stops", log=str(self.path))
        with suppress(TimeoutError):
            async with asyncio.timeout(self._seconds), asyncio.TaskGroup() as tasks:
                tasks.create_task(self._rotate())
                tasks.create_task(self._visit(pages=1))  # So that a first session closes soon.
                while True:
                    tasks.create_task(self._visit(pages=1 + int(random.expovariate(1 / 3))))
                    await asyncio.sleep(random.expovariate(ARRIVALS_A_SECOND))

    async def _rotate(self) -> None:
        while True:
            await asyncio.sleep(ROTATION_SECONDS)
            self.path.replace(f"{self.path}.1")
            self.path.touch()
            log.info("the demo's log was rotated")

    async def _visit(self, pages: int) -> None:
        address = random.choice(NETWORKS) + str(random.randint(1, 254))
        is_crawler = random.random() < 0.15
        agent = random.choice(CRAWLERS if is_crawler else BROWSERS)
        referrer = "-" if is_crawler else random.choice(REFERRERS)
        for page in _walk(pages):
            self._write(address, page, referrer, agent)
            if not is_crawler:
                referrer = f"https://shop.example{page}"
                self._write(address, "/static/site.css", referrer, agent)
            await asyncio.sleep(random.uniform(0.3, 2))

    def _write(self, address: str, path: str, referrer: str, agent: str) -> None:
        stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime())
        outcome = "404 153" if path == MISSING else f"200 {random.randint(900, 60_000)}"
        with self.path.open("a") as file:
            file.write(f'{address} - - [{stamp}] "GET {path} HTTP/1.1" {outcome} "{referrer}" "{agent}"\n')


def _walk(pages: int) -> Iterator[str]:
    page = random.choice(("/", "/", "/blog/launch", "/pricing", "/products/kettle"))
    for _ in range(pages):
        yield page
        page = random.choice(LINKS.get(page, ("/",)))
