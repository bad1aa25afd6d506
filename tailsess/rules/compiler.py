"""The last pass: check each statement's columns, and file what it does under the stages that run it."""

import sys
from collections.abc import Collection
from typing import NamedTuple

from tailsess.rules import actions
from tailsess.rules.actions import Action, Rule, Stage
from tailsess.rules.annotations import SIGNATURES, SPECIAL_COLUMNS, Directive
from tailsess.rules.conditions import Junction
from tailsess.rules.counters import Counter
from tailsess.rules.keys import DEFAULT_PROFILE, Opener
from tailsess.rules.limits import DEFAULT_LIST_LENGTH
from tailsess.rules.lowering import OWN_VARIABLES, VARIABLES, Lowering
from tailsess.rules.nodes import FALSE, Node
from tailsess.rules.outline import END, REQUEST, Entry, Outline, make_outline
from tailsess.rules.parser import parse_file
from tailsess.rules.program import Program, Selector, Stages
from tailsess.rules.syntax import Problems, Tree
from tailsess.sessions import records

REQUEST_RECORD_FIELDS = records.REQUEST_RECORD_FIELDS | {"profile"}
_WRITERS = ("UpdateState", "UpdateMetadata", "DecorateEvent")


class Vocabulary(NamedTuple):
    request: frozenset[str] | None
    """A request's fields, if the format fixes them."""
    record: frozenset[str]
    """The fields of a session's record, before any decoration."""
    key: frozenset[str]
    """Those of them that only the sessions of --key have."""


def compile_rules(text: str, source: str, vocabulary: Vocabulary) -> Program:
    """Raises UsageError with every problem."""
    problems = Problems()
    outline = make_outline(parse_file(text, source, problems), problems)
    program = Program()
    program.profiles = {name: Stages() for name in outline.profiles}
    program.sub_sessions = {name: Stages() for name in outline.sub_sessions}
    of_records = vocabulary.record
    if DEFAULT_PROFILE not in outline.profiles:
        of_records -= vocabulary.key
    if DEFAULT_PROFILE not in outline.profiles or outline.sub_sessions:
        of_records |= {"identifier"}
    program.record_fields = of_records | outline.column_names("DecorateEvent", END)
    program.decorations = frozenset(outline.column_names("DecorateEvent", REQUEST))
    of_markers = of_records | outline.column_names("UpdateMetadata", REQUEST)
    of_requests = None if vocabulary.request is None else vocabulary.request | program.decorations
    for entry in outline.entries:
        if entry.stream != REQUEST:
            known, taken = of_markers, of_records | {"session"}
            _Statement(entry, program, _lowering(entry, outline, known, problems), taken, problems).compile()
        else:
            lowering = _lowering(
                entry, outline, vocabulary.request if entry.has("Session") else of_requests, problems
            )
            _Statement(entry, program, lowering, REQUEST_RECORD_FIELDS, problems).compile()
            program.fields |= lowering.fields
    if vocabulary.request is not None:
        program.fields &= vocabulary.request
    problems.raise_any()
    program.selectors.sort(key=lambda selector: outline.profiles.index(selector.opener.profile))
    return program


def _lowering(entry: Entry, outline: Outline, known: Collection[str] | None, problems: Problems) -> Lowering:
    if entry.has("Session"):
        return Lowering(problems, known, (), "@Session runs before there is a session, so use the fields")
    if entry.owners and not set(entry.owners) & set(outline.profiles):
        return Lowering(problems, known, VARIABLES, "")
    return Lowering(problems, known, OWN_VARIABLES, "move the statement under a [SubSessionName] heading")


class _Statement:
    def __init__(
        self, entry: Entry, program: Program, lowering: Lowering, taken: Collection[str], problems: Problems
    ) -> None:
        """`taken` holds the names that the stream's records need for themselves."""
        self._entry = entry
        self._program = program
        self._lowering = lowering
        self._taken = taken
        self._problems = problems
        self._columns: dict[str, Node] = {}
        self._logs_everything = False

    def compile(self) -> None:
        statement = self._entry.statement
        self._lower_columns()
        conditions = [self._lowering.condition(tree) for tree in statement.conditions]
        condition = Junction("", FALSE, conditions) if len(conditions) > 1 else next(iter(conditions), None)
        done = [
            action for directive in self._entry.directives for action in self._actions(directive, condition)
        ]
        if done:
            for stage in self._stages():
                stage.add(Rule(condition, done), self._logs_everything or bool(self._lowering.fields))

    def _lower_columns(self) -> None:
        entry = self._entry
        special = {name for each in entry.directives for name in SIGNATURES[each.kind].columns}
        only_special = entry.directives and all(SIGNATURES[each.kind].columns for each in entry.directives)
        for position, (name, tree) in enumerate(entry.statement.columns, 1):
            if name is None and (only_special or entry.has(*_WRITERS)):
                self._problems.add(tree.place, "this column has no name: follow it with 'as' and one.")
            elif name in self._columns:
                self._problems.add(tree.place, f"two columns are called {name}: rename one with 'as'.")
            elif name and only_special and name not in special:
                self._problems.unknown(tree.place, "column", name, special)
            elif entry.has("DecorateEvent") and name in self._taken:
                self._problems.add(tree.place, f"the record has a {name} of its own: choose another name.")
            self._columns[sys.intern(name or f"column {position}")] = self._lowering.lower(tree)

    def _stages(self) -> list[Stage]:
        entry, program = self._entry, self._program
        needs_no_session = all(SIGNATURES[directive.kind].on_markers for directive in entry.directives)
        unscoped = entry.stream == REQUEST and not entry.owners
        if entry.has("Session") or (unscoped and needs_no_session and not self._lowering.variables):
            return [program.first_stage]
        named = program.profiles | program.sub_sessions
        owners = [named[name] for name in entry.owners or program.profiles if name in named]
        return [
            getattr(stages, entry.stream)
            for stages in (owners if entry.owners else [*owners, program.retired])
        ]

    def _actions(self, directive: Directive, condition: Node | None) -> list[Action]:
        kind, place, arguments = directive
        if (special := SIGNATURES[kind].columns) and special[0] not in self._columns:
            self._problems.add(place, f"@{kind} needs {special[0]}: select something 'as {special[0]}'.")
            return []
        match kind:
            case "Session":
                self._program.selectors.append(Selector(condition, self._opener(arguments["name"])))
                return []
            case "SubSession":
                return [actions.OpenChild(self._opener(arguments["name"]))]
            case "UpdateDuration":
                return [actions.SetTimeout(self._columns["_duration_"])]
            case "UpdateCounter":
                return [actions.Increment(str(place), sys.intern(arguments["name"]))]
            case "AppendState":
                return self._append(directive)
            case "DebugSession":
                return self._tally(directive)
            case "Debug":
                return [self._report(directive)]
            case "DecorateEvent":
                return [actions.Decorate(*column) for column in self._plain_columns(directive)]
            case _:
                in_metadata = kind == "UpdateMetadata"
                return [actions.Store(*column, in_metadata) for column in self._plain_columns(directive)]

    def _opener(self, name: str) -> Opener:
        columns = self._columns
        return Opener(name, columns["_pk_"], columns.get("_timestamp_"), columns.get("_duration_"))

    def _plain_columns(self, directive: Directive) -> list[tuple[str, Node]]:
        columns = [column for column in self._columns.items() if column[0] not in SPECIAL_COLUMNS]
        if not columns:
            self._problems.add(directive.place, f"@{directive.kind} needs columns: select them by name.")
        return columns

    def _column(self, directive: Directive, name: str) -> Node | None:
        if not self._columns:  # `select *` selects every field.
            return self._lowering.lower(Tree("name", directive.place, (name,)))
        if name not in self._columns:
            self._problems.unknown(directive.place, "column", name, self._columns)
        return self._columns.get(name)

    def _append(self, directive: Directive) -> list[Action]:
        arguments = directive.arguments
        if "colname" not in arguments and len(self._columns) != 1:
            self._problems.add(directive.place, 'say which column to append: add colname="...".')
            return []
        if (node := self._column(directive, arguments.get("colname") or next(iter(self._columns)))) is None:
            return []
        most = arguments.get("maxLength", DEFAULT_LIST_LENGTH)
        return [actions.Append(sys.intern(arguments["name"]), node, arguments.get("unique", True), most)]

    def _tally(self, directive: Directive) -> list[Action]:
        arguments = directive.arguments
        counter = self._program.counters.setdefault(arguments["counter"], Counter())
        node = self._column(directive, arguments["colname"]) if "colname" in arguments else None
        return [actions.Tally(counter, node), *([self._report(directive)] if arguments.get("audit") else [])]

    def _report(self, directive: Directive) -> Action:
        if not self._columns:
            self._logs_everything = True
            self._program.all_fields |= self._entry.stream == REQUEST
        return actions.Report(str(directive.place), self._columns)
