"""Random expressions and whole programs give what the naive interpreter gives."""

import json
import random

import pytest

from tests.rules import naive
from tests.rules.naive import Statement
from tests.rules.support import Run, event, replayed

VALUES = [None, True, False, 0, 1, 2, 7, 2.5, "", "a", "ab", "abab", "b", "2", "2.5", "é"]
FIELDS = ["a", "b", "c"]
NAMES = ["x", "y"]
DECORATIONS = ["d1", "d2", "d3"]
MAIN = ["session", "metadata"]
ALWAYS = ("constant", True)
TIGHTNESS = {"or": 1, "and": 2, "not": 3, "||": 5, "+": 6, "-": 6, "*": 7, "/": 7, "%": 7}
TIGHTNESS |= dict.fromkeys(("compare", "is null", "between", "in", "like", "regexp"), 4)


class Writer:
    """Makes random trees over the given fields and variables."""

    def __init__(self, rng, fields, variables=()):
        self.rng, self.fields, self.variables = rng, fields, variables

    def leaf(self):
        pick = self.rng.choice
        if self.variables and self.rng.random() < 0.5:
            variable = pick(self.variables)
            if variable.endswith("ession") and self.rng.random() < 0.3:
                return "built-in", variable, pick(["eventCount", "identifier", "duration", "expirationTime"])
            return "get", variable, pick([*naive.GETTERS, "int", "list", "string", "contains"]), pick(NAMES)
        if self.fields and self.rng.random() < 0.6:
            return "field", pick(self.fields)
        return "constant", pick(VALUES[1:])

    def value(self, depth):
        if depth == 0 or self.rng.random() < 0.3:
            return self.leaf()
        one, other = self.value(depth - 1), self.value(depth - 1)
        return self.rng.choice([
            ("calculate", self.rng.choice("+-*/%"), one, other),
            ("calculate", self.rng.choice("+-*/%"), one, other),
            ("||", self.leaf(), self.leaf()),
            ("coalesce", one, other),
            ("case", self.condition(depth - 1), one, other),
            ("case of", self.leaf(), one, other),
            self.condition(depth - 1),
        ])  # fmt: skip

    def condition(self, depth):
        rng = self.rng
        if depth and rng.random() < 0.4:
            one, other = self.condition(depth - 1), self.condition(depth - 1)
            return rng.choice([("and", one, other), ("or", one, other), ("not", one)])
        one, other = self.value(depth // 2), self.value(depth // 2)
        return rng.choice([
            ("compare", rng.choice(list(naive.COMPARISONS)), one, other),
            ("compare", rng.choice(list(naive.COMPARISONS)), one, other),
            ("is null", one),
            ("between", one, other, self.leaf()),
            ("in", one, other, self.leaf()),
            ("like", self.leaf(), "".join(rng.choices("ab%%_", k=rng.randrange(5)))),
            ("regexp", self.leaf(), rng.choice(["a|b", "(ab)+", "[0-9.]*", "."])),
        ])  # fmt: skip


def spell(tree, needed=0):
    """With no more brackets than precedence needs."""
    kind, *rest = tree
    tightness = TIGHTNESS.get(rest[0] if kind == "calculate" else kind, 9)
    parts = [
        spell(part, tightness + 1 if tightness < 9 else 0) if type(part) is tuple else part for part in rest
    ]
    if kind == "calculate":
        parts[1] = spell(rest[1], tightness)
    form = {
        "field": "{}", "built-in": "{}.{}", "get": "{}.{}('{}')", "compare": "{1} {0} {2}",
        "calculate": "{1} {0} {2}", "and": "{} and {}", "or": "{} OR {}", "not": "not {}",
        "is null": "{} is null", "between": "{} between {} and {}", "in": "{} in ({}, {})",
        "like": "{} like '{}'", "regexp": "{} regexp '{}'", "||": "{} || {}", "coalesce": "coalesce({}, {})",
        "case": "case when {} then {} else {} end", "case of": "case {} when {} then {} end",
    }  # fmt: skip
    text = json.dumps(rest[0], ensure_ascii=False) if kind == "constant" else form[kind].format(*parts)
    return f"({text})" if tightness < needed else text


def spell_statement(each):
    heading = f"[{each.owner or '*'}] @{each.annotation}"
    rest = f"from {each.stream}({spell(each.condition)});"
    if each.annotation in ("Session", "SubSession"):
        timestamp = ", at as _timestamp_" if each.annotation == "Session" else ""
        columns = f"{spell(each.value)} as _pk_, {each.duration or 'null'} as _duration_{timestamp}"
        return f"{heading}('{each.name}') select {columns} {rest}"
    if each.annotation == "AppendState":
        heading += f"('{each.name}', unique={each.unique}, maxLength={each.most})"
    elif each.annotation in ("UpdateCounter", "DebugSession"):
        heading += f"('{each.name}')"
    return f"{heading} select {spell(each.value)} as {each.name} {rest}"


def random_events(rng, count):
    second, events = 0, []
    for number in range(count):
        second += rng.choice([0, 0.5, 1, 1, 2, 5, 10])
        fields = {name: value for name in FIELDS if (value := rng.choice(VALUES)) not in (None, "")}
        events.append(event(second, rng.choice(["ann", "ann", "bo"]), n=number, **fields))
    return events


def random_statement(rng):
    owner = rng.choice([None, None, None, "One", "Two", "Sub", "Sub"])
    variables = [*MAIN, "parentSession", "parentMetadata"] if owner == "Sub" else rng.choice([MAIN, MAIN, []])
    stream = rng.choice(["Request"] * 5 + ["SessionBeginEvent", "SessionEndEvent"])
    writer = Writer(rng, [*FIELDS, *FIELDS, "d1"] if stream == "Request" else [], variables)
    kinds = ["DecorateEvent"] * 3 + ["DebugSession"]
    if stream == "Request":
        kinds += ["UpdateState", "UpdateMetadata", "UpdateCounter", "AppendState"] * 2 + ["UpdateDuration"]
    kind = rng.choice(kinds)
    name, value = (
        rng.choice(DECORATIONS if kind == "DecorateEvent" else NAMES),
        writer.value(rng.randrange(2)),
    )
    if kind == "UpdateDuration":
        name, value = "_duration_", ("constant", rng.choice([1000, 4000, 20_000]))
    condition = rng.choice([ALWAYS, writer.condition(1)])
    return Statement(kind, name, value, condition, owner, stream, rng.random() < 0.5, rng.randint(1, 4))


def random_program(rng):
    plain, seeing = Writer(rng, FIELDS), Writer(rng, FIELDS, MAIN)
    durations = [None, 2000, 15_000]
    statements = [random_statement(rng) for _ in range(14)]
    for name, key in (("One", "user"), ("Two", "a"), ("Two", "user")):
        condition = rng.choice([ALWAYS, plain.condition(1)])
        statements.append(
            Statement("Session", name, ("field", key), condition, duration=rng.choice(durations))
        )
    for key in (("field", "b"), ("constant", "k")):
        condition, owner = rng.choice([ALWAYS, seeing.condition(0)]), rng.choice([None, "One"])
        statements.append(
            Statement("SubSession", "Sub", key, condition, owner, duration=rng.choice(durations))
        )
    rng.shuffle(statements)
    return statements


def comparable(records):
    names = ["type", "profile", "identifier", "requests", "metadata", "n", *DECORATIONS]
    return sorted(json.dumps([record.get(name) for name in names], sort_keys=True) for record in records)


@pytest.mark.parametrize("seed", range(3))
def test_expressions(seed):
    rng = random.Random(seed)
    trees = {f"e{number}": Writer(rng, FIELDS).value(3) for number in range(150)}
    rules = "@Session('S') select user as _pk_, at as _timestamp_ from Request;"
    rules += "".join(
        f"@DecorateEvent select {spell(tree)} as {name} from Request;" for name, tree in trees.items()
    )
    events = random_events(rng, 40)
    requests = sorted(replayed(rules, events).requests, key=lambda record: record["n"])
    for fields, record in zip(events, requests, strict=True):
        for name, tree in trees.items():
            expected, found = naive.evaluate(tree, fields), record.get(name)
            assert (type(found), found) == (type(expected), expected), (spell(tree), fields)


@pytest.mark.parametrize("seed", range(40))
def test_programs_through_restarts_and_reloads(seed):
    rng = random.Random(seed)
    statements, events = random_program(rng), random_events(rng, 50)
    rules = "\n".join(map(spell_statement, statements))
    expected = naive.Interpreter(statements).run(events)

    run, cut = Run(rules, timeout="10s"), rng.randrange(50)
    run.feed(events[:cut])
    if restarted := seed % 2:
        run.restart()
    else:
        run.reload(rules)
    run.feed(events[cut:]).finish()

    assert comparable(run.records) == comparable(expected.records), rules
    if not restarted:
        counters = run.pipeline.counters()
        assert {name: counters[name] for name in NAMES if counters.get(name)} == expected.counters
