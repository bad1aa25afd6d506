"""The second pass: which annotations each statement has, what it selects from, and whose it is."""

import sys
from typing import NamedTuple

from tailsess.rules.annotations import SIGNATURES, Directive, check_annotation
from tailsess.rules.keys import DEFAULT_PROFILE
from tailsess.rules.syntax import Heading, Problems, Statement

REQUEST, BEGIN, END = "request", "begin", "end"
_STREAMS = {"Request": REQUEST, "PULSAREvent": REQUEST, "SessionBeginEvent": BEGIN, "SessionEndEvent": END}
_BY_LOWER_CASE = {name.lower(): stream for name, stream in _STREAMS.items()}


class Entry(NamedTuple):
    statement: Statement
    directives: list[Directive]
    stream: str
    owners: tuple[str, ...]
    """The names in the heading above it. Empty for every main profile."""

    def has(self, *kinds: str) -> bool:
        return any(directive.kind in kinds for directive in self.directives)


class Outline(NamedTuple):
    entries: list[Entry]
    profiles: list[str]
    sub_sessions: list[str]

    def column_names(self, kind: str, stream: str) -> set[str]:
        entries = (entry for entry in self.entries if entry.has(kind) and entry.stream == stream)
        return {column.name for entry in entries for column in entry.statement.columns if column.name}


def make_outline(parts: list[Heading | Statement], problems: Problems) -> Outline:
    entries: list[Entry] = []
    owners: tuple[str, ...] = ()
    for part in parts:
        if isinstance(part, Heading):
            owners = tuple(dict.fromkeys(name.value.strip() for name in part.names))
        elif entry := _entry(part, owners, problems):
            entries.append(entry)
    outline = Outline(entries, _names(entries, "Session") or [DEFAULT_PROFILE], _names(entries, "SubSession"))
    # A statement that could not be read may be the very one that declares a name.
    if not problems.found:
        _check_headings(parts, outline, problems)
    for entry in entries:
        _check_placing(entry, outline, problems)
    return outline


def _entry(statement: Statement, owners: tuple[str, ...], problems: Problems) -> Entry | None:
    if not statement.annotations:
        problems.add(statement.place, "this does nothing: put an annotation such as @UpdateState before it.")
    directives = [check_annotation(annotation, problems) for annotation in statement.annotations]
    stream = _BY_LOWER_CASE.get(statement.stream.value.lower())
    if stream is None:
        problems.unknown(statement.stream.place, "stream", statement.stream.value, _STREAMS)
        return None
    return Entry(statement, [directive for directive in directives if directive], stream, owners)


def _names(entries: list[Entry], kind: str) -> list[str]:
    directives = (directive for entry in entries for directive in entry.directives)
    return list(dict.fromkeys(sys.intern(each.arguments["name"]) for each in directives if each.kind == kind))


def _check_headings(parts: list[Heading | Statement], outline: Outline, problems: Problems) -> None:
    known = outline.profiles + outline.sub_sessions
    for name in (name for part in parts if isinstance(part, Heading) for name in part.names):
        if name.value.strip() not in known:
            problems.unknown(name.place, "profile or sub-session", name.value, known)


def _check_placing(entry: Entry, outline: Outline, problems: Problems) -> None:
    for kind, place, arguments in entry.directives:
        if entry.stream != REQUEST and not SIGNATURES[kind].on_markers:
            problems.add(place, f"@{kind} needs a request: select from Request, or use @DecorateEvent.")
        elif entry.has("Session") and kind != "Session" and not SIGNATURES[kind].on_markers:
            problems.add(place, f"@{kind} needs an open session: give it a statement apart from @Session.")
        elif kind == "SubSession" and set(entry.owners) & set(outline.sub_sessions):
            problems.add(place, "a sub-session cannot have its own: move this above the heading.")
        elif kind == "SubSession" and arguments["name"] in outline.profiles:
            problems.add(place, f"{arguments['name']} is the name of a profile: choose another.")
        elif kind == "Session" and arguments["name"] == DEFAULT_PROFILE:
            problems.add(place, f"{DEFAULT_PROFILE} is the name of the sessions of --key: choose another.")
