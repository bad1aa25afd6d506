"""Weeks of made-up traffic to the demo's shop, busier by day, for the pictures in the docs."""

import math
import random
import time
from collections.abc import Iterator

from tailsess.daemon.demo import BROWSERS, CRAWLERS, LINKS, MISSING, NETWORKS, REFERRERS

DAY = 86400
LANDINGS = {"/": 30, "/blog/launch": 17, "/pricing": 11, "/products/kettle": 8, "/products": 6, "/blog": 4}
LANDINGS |= {"/products/teapot": 3, "/signup": 2, "/cart": 1}
SITES = ("https://forum.example/t/kettles", "https://reviews.example/tea", "https://mail.example/")
BOTS = (
    *CRAWLERS,
    CRAWLERS[0],
    "Mozilla/5.0 (compatible; GPTBot/1.2; +https://openai.com/gptbot)",
    "curl/8.5.0",
)


def visit(rng: random.Random, now: float) -> Iterator[tuple[float, str]]:
    address = rng.choice(NETWORKS) + str(rng.randint(1, 254))
    is_bot = rng.random() < 0.14
    agent = rng.choice(BOTS) if is_bot else rng.choice(BROWSERS).replace("14", str(rng.randint(12, 14)), 1)
    referrer = "-" if is_bot else rng.choice((*REFERRERS, *REFERRERS[2:4], REFERRERS[2], *SITES))
    page = rng.choices(list(LANDINGS), list(LANDINGS.values()))[0]
    while True:
        stamp = time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(now))
        for path in (page,) if is_bot else (page, "/static/site.css"):
            outcome = "404 153" if path == MISSING else f"200 {rng.randint(900, 60_000)}"
            yield now, f'{address} - - [{stamp}] "GET {path} HTTP/1.1" {outcome} "{referrer}" "{agent}"\n'
            referrer = "-" if is_bot else f"https://shop.example{page}"
        if rng.random() < 0.36:
            return
        now += rng.lognormvariate(3.6, 1.3)
        page = rng.choice(LINKS.get(page, ("/",)))


def sample_lines(end: float, days: int) -> list[tuple[float, str]]:
    """Each line with its time, in order. The last visits go on past `end`."""
    rng = random.Random(1)
    lines: list[tuple[float, str]] = []
    now = end - days * DAY
    while now < end:
        lines += visit(rng, now)
        daylight = 1.25 - math.cos(2 * math.pi * (now / DAY - 0.12))
        weekend = 0.75 if time.gmtime(now).tm_wday >= 5 else 1
        growth = 1 - 0.5 * (end - now) / (days * DAY)
        now += rng.expovariate(daylight * weekend * growth / 60)
    return sorted(lines, key=lambda line: line[0])
