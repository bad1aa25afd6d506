"""What `check` does: all the validation of a start, and a trial reading of each log."""

import json
import os
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import click

from tailsess.analytics.figures import definitions
from tailsess.assemble import build_parts
from tailsess.config.load import read_settings
from tailsess.config.settings import Settings
from tailsess.errors import TailsessError, UsageError
from tailsess.formats.batch import Request
from tailsess.formats.parser import Parser, validate
from tailsess.formats.plan import NO_TIME, Parsed, Plan, Skip
from tailsess.replay.inputs import LogFile, find_logs
from tailsess.sinks.setup import validate as validate_outputs
from tailsess.sources.setup import make_sources
from tailsess.text import printable

_BLOCK = 256 << 10
_MOST_BLOCKS = 16
_MOST_CONFIGURED_LOGS = 20
_REQUESTS_SHOWN = 3
_SKIPS_SHOWN = 10
_WIDEST = 300


def check(flags: Mapping[str, Any]) -> None:
    settings, problems = read_settings(flags, os.environ)
    if problems := [*problems, *dict.fromkeys(_problems(settings))]:
        raise UsageError(*problems)
    parts = build_parts(settings)
    click.echo("The options and rules are valid." if settings.rules else "The options are valid.")
    paths = [name for name in settings.logs if "://" not in name]
    if not flags.get("logs"):
        # A service manager runs this: a log may not exist yet, and what is printed goes to the journal.
        for path in paths:
            _show(_summaries(path, parts.plan), parts.redact)
    elif paths:
        trials = [Trial(log, parts.plan._replace(all_fields=True)) for log in find_logs(paths)]
        for trial in trials:
            _show(trial.report(), parts.redact)
        if failed := [trial.log.label for trial in trials if trial.has_failed()]:
            raise TailsessError(f"Could not read {', '.join(failed)}.")


def _problems(settings: Settings) -> Iterator[str]:
    checks: tuple[Callable[[Settings], object], ...] = (
        make_sources,
        _validate_format,
        build_parts,
        definitions,
        validate_outputs,
    )
    for validation in checks:
        try:
            validation(settings)
        except TailsessError as error:
            yield from str(error).split("\n")


def _validate_format(settings: Settings) -> None:
    """`build_parts` does this too, but not once the rules have failed. Rules may supply key and time."""
    validate(Plan(settings, () if settings.rules else settings.key, needs_time=not settings.rules))


def _summaries(pattern: str, plan: Plan) -> Iterator[str]:
    try:
        # Reading a pipe would take lines from the daemon.
        logs = [log for log in find_logs([pattern]) if os.path.isfile(log.path)]
    except TailsessError as error:
        yield f"{error} It will be read once that changes."
        return
    for log in logs[:_MOST_CONFIGURED_LOGS]:
        yield Trial(log, plan, most_blocks=1).summary()


def _show(lines: Iterator[str], redact: Callable[[str], str]) -> None:
    for line in lines:
        click.echo(printable(redact(line)))


class Trial:
    """The start of one log, as it is read."""

    def __init__(self, log: LogFile, plan: Plan, most_blocks: int = _MOST_BLOCKS) -> None:
        self.log = log
        self._parser = Parser(plan)
        self._lines = self._requests = 0
        self._skipped: Counter[str] = Counter()
        self._passed_over: Counter[str] = Counter()
        self._first_requests: list[Request] = []
        self._first_skips: list[Skip] = []
        size = 0
        while size < most_blocks * _BLOCK and not log.at_end:
            block = log.read(_BLOCK)
            size += len(block.data) or _BLOCK // 16
            self._lines += block.too_long
            self._skipped += Counter(too_long=block.too_long)
            self._add(self._parser.parse(block.data))
        if log.at_end and (rest := self._parser.flush()):
            self._add(rest)
        log.close()

    def _add(self, parsed: Parsed) -> None:
        batch = parsed.batch
        batch.first_line = first = self._lines + 1
        wanted = min(batch.count(), _REQUESTS_SHOWN - len(self._first_requests))
        self._first_requests += [Request(batch, index) for index in range(wanted)]
        self._first_skips += [skip._replace(line_number=first + skip.line_number) for skip in parsed.samples]
        self._lines += parsed.lines
        self._requests += batch.count()
        self._skipped.update(parsed.skipped)
        self._passed_over.update(parsed.passed_over)

    def has_failed(self) -> bool:
        return bool(self.log.damage or (self._skipped and not self._requests))

    def summary(self) -> str:
        name, wrapper = self._parser.format_name, self._parser.wrapper_name()
        if not self._lines:
            return self.log.damage or f"{self.log.label}: empty."
        found = (
            f"{name} format{f', inside {wrapper} lines' if wrapper else ''}" if name else "no known format"
        )
        counts = [_counted(self._requests, "request")]
        counts += [f"{count:,} {kind}" for kind, count in self._passed_over.items()]
        counts += [f"{count:,} skipped ({reason})" for reason, count in self._skipped.items()]
        extent = f"{'Its' if self.log.at_end else 'Its first'} {_counted(self._lines, 'line')}"
        return f"{self.log.label}: {found}. {extent}: {', '.join(counts)}. {self.log.damage or ''}".rstrip()

    def report(self) -> Iterator[str]:
        yield ""
        yield self.summary()
        if absent := self._parser.absent_fields():
            yield f"It does not have these fields, which rules or options read: {', '.join(absent)}."
        for request in self._first_requests:
            yield ""
            yield f"  Line {request.line_number()}:"
            fields = {**request.fields(), "time": _spelt_time(request.time())}
            width = min(max(map(len, fields)), 44)
            for name in sorted(fields, key=lambda name: name != "time"):
                value = fields[name]
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                yield f"    {_shortened(name):{width}}  {_shortened(text)}"
        for skip in self._first_skips[:_SKIPS_SHOWN]:
            yield ""
            yield f"  Line {skip.line_number} is skipped, because {skip.explanation}."
            yield f"    {_shortened(skip.text.decode(errors='replace'))}"


def _spelt_time(time: int) -> str | None:
    if time == NO_TIME:
        return None
    return (datetime.fromtimestamp(0, UTC) + timedelta(microseconds=time)).isoformat().replace("+00:00", "Z")


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _shortened(text: str) -> str:
    # Never within an address, since masking would miss half of one.
    return text if len(text) <= _WIDEST else text[:_WIDEST].rstrip("0123456789abcdefABCDEF.:") + "..."
