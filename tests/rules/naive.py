"""The language, interpreted as plainly as possible. Expressions are nested tuples; nothing here is shared
with the product."""

import copy
import math
import operator
import re
from dataclasses import dataclass, field

COMPARISONS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, ">=": operator.ge}
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
GETTERS = {"string": [str], "int": [int], "double": [int, float], "boolean": [bool], "list": [list]}
TIMEOUT = 10_000


def number(value):
    if type(value) is str and re.fullmatch(r"-?\d+(\.\d+)?", value):
        value = float(value) if "." in value else int(value)
        return value if type(value) is float or abs(value) < 2**63 else None
    return value if type(value) in (int, float) else None


def text(value):
    return (
        None
        if type(value) not in (str, int, float, bool)
        else value
        if type(value) is str
        else str(value).lower()
    )


def truth(value):
    return value if type(value) is bool else None


def compare(sign, left, right):
    if not (type(left) is type(right) and type(left) in (str, bool)):
        left, right = number(left), number(right)
    return None if left is None or right is None else COMPARISONS[sign](left, right)


def either(truths):
    return True if True in truths else None if None in truths else False


def both(truths):
    return False if False in truths else None if None in truths else True


def calculate(sign, left, right):
    if left is None or right is None or (sign in "/%" and right == 0):
        return None
    if sign != "%":
        result = ARITHMETIC[sign](left, right)
    elif type(left) is int and type(right) is int:
        result = left % abs(right) if left >= 0 else -(-left % abs(right))
    else:
        result = math.fmod(left, right)
    return None if type(result) is int and abs(result) >= 2**63 else result


def like(subject, pattern):
    if not pattern:
        return not subject
    if pattern[0] == "%":
        return any(like(subject[skip:], pattern[1:]) for skip in range(len(subject) + 1))
    return bool(subject) and pattern[0] in ("_", subject[0]) and like(subject[1:], pattern[1:])


def evaluate(tree, fields, session=None):
    kind, *rest = tree
    values = [evaluate(part, fields, session) if type(part) is tuple else part for part in rest]
    match kind, *values:
        case "constant", value:
            return value
        case "field", name:
            return fields.get(name)
        case "built-in", variable, name:
            return (session.parent if variable == "parentSession" else session).built_in(name)
        case "get", variable, getter, name:
            owner = session.parent if variable.startswith("parent") else session
            value = (owner.metadata if variable.endswith("etadata") else owner.state).get(name)
            return (
                value is not None
                if getter == "contains"
                else value
                if type(value) in GETTERS[getter]
                else None
            )
        case "compare", sign, left, right:
            return compare(sign, left, right)
        case "calculate", sign, left, right:
            return calculate(sign, number(left), number(right))
        case "and", left, right:
            return both([truth(left), truth(right)])
        case "or", left, right:
            return either([truth(left), truth(right)])
        case "not", value:
            return None if truth(value) is None else not value
        case "is null", value:
            return value is None
        case "between", value, low, high:
            return both([compare(">=", value, low), compare(">=", high, value)])
        case "in", value, *choices:
            items = [item for choice in choices for item in (choice if type(choice) is list else [choice])]
            return None if value is None else either([compare("=", value, item) for item in items])
        case "like", value, pattern:
            return None if text(value) is None else like(text(value), pattern)
        case "regexp", value, pattern:
            return None if text(value) is None else bool(re.fullmatch(pattern, text(value)))
        case "||", left, right:
            return None if None in (text(left), text(right)) else text(left) + text(right)
        case "coalesce", left, right:
            return right if left is None else left
        case "case", condition, result, otherwise:
            return result if condition is True else otherwise
        case "case of", subject, choice, result:
            return result if compare("=", subject, choice) else None
    raise AssertionError(tree)


@dataclass
class Statement:
    annotation: str
    name: str
    """Of the profile, sub-session, variable, decoration or counter."""
    value: tuple
    condition: tuple
    owner: str | None = None
    stream: str = "Request"
    unique: bool = True
    most: int = 3
    duration: int | None = None


@dataclass(eq=False)
class Session:
    profile: str
    identifier: str
    first: int
    timeout: int
    parent: "Session | None"
    last: int = 0
    events: int = 0
    state: dict = field(default_factory=dict)
    metadata: dict = field(default_factory=dict)

    def built_in(self, name):
        return {
            "eventCount": self.events,
            "identifier": self.identifier,
            "duration": self.timeout,
            "lastModifiedTime": self.last,
            "expirationTime": self.last + self.timeout,
        }[name]


def reads_session(tree):
    return tree[0] in ("built-in", "get") or any(type(part) is tuple and reads_session(part) for part in tree)


class Interpreter:
    """Takes events in time order, and gathers `records` and `counters`."""

    def __init__(self, statements):
        self.statements = statements
        self.open, self.records, self.counters = [], [], {}

    def run(self, events):
        for event in events:
            self._expire(event["at"])
            self._take(dict(event))
        self._expire(math.inf)
        return self

    def _is_first_stage(self, each):
        plain = each.annotation in ("DecorateEvent", "DebugSession") and each.stream == "Request"
        return (
            plain and not each.owner and not reads_session(each.value) and not reads_session(each.condition)
        )

    def _take(self, event):
        keys = {}
        for each in self.statements:
            matches = each.annotation == "Session" and evaluate(each.condition, event) is True
            if matches and (identifier := text(evaluate(each.value, event))):
                keys.setdefault(each.name, (identifier, each.duration or TIMEOUT))
        self._apply(filter(self._is_first_stage, self.statements), event, None, event)
        if not keys:
            self.records.append({"type": "request", **event})
        for profile, (identifier, timeout) in keys.items():
            own = dict(event)
            self._join(profile, identifier, timeout, None, own)
            self.records.append({"type": "request", "profile": profile, **own})

    def _join(self, profile, identifier, timeout, parent, event):
        same = [
            each
            for each in self.open
            if (each.profile, each.identifier, each.parent) == (profile, identifier, parent)
        ]
        session = same[0] if same else Session(profile, identifier, event["at"], timeout, parent)
        session.events, session.last = session.events + 1, event["at"]
        children = self._apply(self._of(session, "Request"), event, session, event)
        if not same:
            self.open.append(session)
            self._mark(session, "begin", "SessionBeginEvent")
        for name, (identifier, timeout) in children.items():
            self._join(name, identifier, min(timeout or session.timeout, session.timeout), session, event)

    def _of(self, session, stream):
        owners = (session.profile,) if session.parent else (session.profile, None)
        mine = [each for each in self.statements if each.owner in owners and each.stream == stream]
        return [each for each in mine if each.annotation != "Session" and not self._is_first_stage(each)]

    def _apply(self, statements, fields, session, decorated):
        fields, before, children = dict(fields), copy.deepcopy(session), {}
        for each in statements:
            if evaluate(each.condition, fields, before) is not True:
                continue
            value = copy.copy(evaluate(each.value, fields, before))
            if each.annotation == "DecorateEvent" and value is not None:
                decorated[each.name] = value
            elif each.annotation == "DebugSession":
                self.counters[each.name] = self.counters.get(each.name, 0) + 1
            elif each.annotation == "SubSession" and text(value):
                children.setdefault(each.name, (text(value), each.duration))
            elif session:
                self._update(session, each, value)
        return children

    def _update(self, session, each, value):
        old = session.state.get(each.name)
        if each.annotation == "UpdateState":
            session.state[each.name] = value
        elif each.annotation == "UpdateMetadata":
            session.metadata[each.name] = value
        elif each.annotation == "UpdateCounter":
            session.state[each.name] = old + 1 if type(old) is int else 1
        elif each.annotation == "UpdateDuration":
            session.timeout = min(value, session.parent.timeout) if session.parent else value
        elif each.annotation == "AppendState" and value is not None and type(value) is not list:
            items = old if type(old) is list else []
            if not (each.unique and value in items):
                session.state[each.name] = [*items, value][-each.most :]

    def _expire(self, now):
        while due := [each for each in self.open if each.last + each.timeout < now]:
            self._close(min(due, key=lambda each: each.last + each.timeout))

    def _close(self, session):
        for child in [each for each in self.open if each.parent is session]:
            self._close(child)
        self.open.remove(session)
        self._mark(session, "session", "SessionEndEvent")

    def _mark(self, session, kind, stream):
        metadata = {name: value for name, value in session.metadata.items() if value is not None}
        record = {"type": kind, "profile": session.profile, "identifier": session.identifier}
        record |= {
            "metadata": copy.deepcopy(metadata),
            **({"requests": session.events} if kind == "session" else {}),
        }
        self._apply(self._of(session, stream), {}, session, record)
        self.records.append(record)
