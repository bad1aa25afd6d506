import json
import random
import subprocess
import sys
from datetime import UTC, datetime, timedelta

TAILSESS = [sys.executable, "-m", "tailsess"]
FIREFOX = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
NOON = datetime(2026, 5, 28, 12, tzinfo=UTC)

RULES = """
@Session("Visit") select ip as _pk_ from Request;
@UpdateCounter("seen") select * from Request;
@UpdateMetadata select path as latest, session.int('seen') as earlier from Request;
@SubSession("Page") select path as _pk_ from Request where path = '/3';
"""


def line(ip, seconds=0, url="/", agent=FIREFOX, referrer="-", status=200):
    stamp = (NOON + timedelta(seconds=seconds)).strftime("%d/%b/%Y:%H:%M:%S +0000")
    return f'{ip} - - [{stamp}] "GET {url} HTTP/1.1" {status} 10 "{referrer}" "{agent}"\n'


def traffic(count, seed=1, step=1.0, visitors=20, disorder=0):
    dice = random.Random(seed)
    return [
        line(
            f"192.0.2.{dice.randrange(visitors)}",
            int(n * step) - dice.randint(0, disorder),
            f"/{dice.randrange(6)}",
        )
        for n in range(count)
    ]


def run(*arguments, text=""):
    return subprocess.run([*TAILSESS, *map(str, arguments)], input=text, capture_output=True, text=True)


def output_of(*arguments, text=""):
    done = run(*arguments, text=text)
    assert done.returncode == 0, done.stderr
    return done.stdout


def records(lines):
    return [json.loads(one) for one in lines.splitlines()]


def replayed(text, **options):
    """What `replay` writes, without starting a process."""
    from tailsess.assemble import build_pipeline
    from tailsess.config.load import load_settings
    from tailsess.sessions.chunk import Chunk, Progress

    pipeline = build_pipeline(load_settings(options))
    pipeline.feed(Chunk("log", "log", "".join(text).encode(), Progress.FINISHED), 0)
    pipeline.finish("end_of_input")
    return records(pipeline.take_records())


def unordered(found, without=()):
    return sorted(json.dumps({k: v for k, v in one.items() if k not in without}) for one in found)
