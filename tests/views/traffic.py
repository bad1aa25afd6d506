"""Small logs whose figures can be counted by eye, some of them written by a stranger."""

from tests.reference import Hit

NOON = 1_779_969_600  # 28 May 2026, 12:00 UTC.
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


def visit(start, ip, *paths, pace=20, referrer=None, agent=FIREFOX):
    return [Hit(start + pace * n, ip, path, referrer=referrer, agent=agent) for n, path in enumerate(paths)]


def shop(now=NOON):
    """Two people and a bot have left. Two people and a bot are online."""
    return sorted(
        [
            *visit(now - 7200, "192.0.2.1", "/home", "/bought", referrer="https://www.news.example/"),
            *visit(now - 7100, "192.0.2.2", "/home"),
            *visit(now - 7000, "192.0.2.3", "/crawled", agent=GOOGLEBOT),
            *visit(now - 600, "198.51.100.1", "/first", "/second", "/third"),
            *visit(now - 300, "198.51.100.2", "/indexed", agent=GOOGLEBOT),
            *visit(now, "198.51.100.3", "/pricing", "/site.css", pace=0),
        ]
    )


TERMINAL_TRICKS = ("/\x1b]0;owned\x07", "/\x9b31m\u202eb", "/[red]x[/nothing]", "/[@click=quit]y")
PAGE_TRICKS = (
    "/</script><script>window.owned=1</script>",
    "/<img/src=x/onerror=window.owned=1>",
    "/<!--<script>",
)


def hostile(tricks, now=NOON):
    """Each trick as path, referrer and agent, in one closed and one open session."""
    return [
        Hit(time, f"203.0.113.{n}", trick, referrer=trick, agent=trick)
        for time in (now - 7200, now)
        for n, trick in enumerate(tricks)
    ]


def crowd(count, now=NOON):
    return [
        Hit(now - 100 + 100 * n // count, f"10.{n >> 16}.{n >> 8 & 255}.{n & 255}", f"/p{n}")
        for n in range(count)
    ]


def append(path, hits):
    with path.open("ab") as file:
        file.writelines(hit.line() for hit in hits)
    return path
