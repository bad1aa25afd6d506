"""The annotations, and the check of their arguments."""

from typing import Any, NamedTuple

from tailsess.rules.limits import MAX_LIST_LENGTH
from tailsess.rules.syntax import Annotation, Place, Problems, Tree


class Signature(NamedTuple):
    parameters: tuple[str, ...] = ()
    """The first, if there is one, is required."""
    columns: tuple[str, ...] = ()
    """The special columns that it reads. The first is required."""
    on_markers: bool = False
    """Whether it can do without a request, and so without changing a session."""


SIGNATURES = {
    "Session": Signature(("name",), ("_pk_", "_timestamp_", "_duration_")),
    "SubSession": Signature(("name",), ("_pk_", "_duration_")),
    "UpdateState": Signature(),
    "UpdateMetadata": Signature(),
    "UpdateCounter": Signature(("name",)),
    "AppendState": Signature(("name", "colname", "unique", "maxLength")),
    "UpdateDuration": Signature((), ("_duration_",)),
    "DecorateEvent": Signature(on_markers=True),
    "Debug": Signature(on_markers=True),
    "DebugSession": Signature(("counter", "colname", "audit"), on_markers=True),
}
SPECIAL_COLUMNS = SIGNATURES["Session"].columns


class Directive(NamedTuple):
    """An annotation whose name and arguments are right."""

    kind: str
    place: Place
    arguments: dict[str, Any]


def check_annotation(annotation: Annotation, problems: Problems) -> Directive | None:
    kind = _spelt(annotation.name[1:], tuple(SIGNATURES))
    if kind is None:
        problems.unknown(annotation.place, "annotation", annotation.name, (f"@{name}" for name in SIGNATURES))
        return None
    parameters = SIGNATURES[kind].parameters
    found = len(problems.found)
    arguments: dict[str, Any] = {}
    for position, (written, literal) in enumerate(annotation.arguments):
        if written is None and position >= len(parameters):
            problems.add(literal.place, f"@{kind} takes no such argument: remove it.")
        elif (name := _spelt(written, parameters) if written else parameters[position]) is None:
            problems.unknown(literal.place, f"argument of @{kind}", written or "", parameters)
        elif name in arguments:
            problems.add(literal.place, f"{name} is given twice: remove one.")
        else:
            arguments[name] = _value(name, literal, problems)
    if len(problems.found) > found:
        return None
    if parameters and parameters[0] not in arguments:
        problems.add(annotation.place, f'@{kind} needs a name: write @{kind}({parameters[0]}="Example").')
        return None
    return Directive(kind, annotation.place, arguments)


def _spelt(written: str, names: tuple[str, ...]) -> str | None:
    return next((name for name in names if name.lower() == written.lower()), None)


def _value(name: str, literal: Tree, problems: Problems) -> object:
    """Quotes around a number or a boolean, and spaces around anything, are forgiven."""
    text = str(literal.value).strip()
    if name in ("unique", "audit"):
        if text.lower() in ("true", "false"):
            return text.lower() == "true"
        expected = "true or false"
    elif name == "maxLength":
        if text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MAX_LIST_LENGTH:
            return int(text)
        expected = f"a whole number from 1 to {MAX_LIST_LENGTH:,}"
    elif isinstance(literal.value, str) and text:
        return text
    else:
        expected = "a name in quotes"
    problems.add(literal.place, f"{name} must be {expected}.")
    return None
