"""The first pass: text to syntax trees."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from tailsess.rules.limits import MAX_NESTING, MAX_SOURCE
from tailsess.rules.syntax import Annotation, Argument, Column, Heading, Place, Problems, Statement, Tree
from tailsess.rules.values import to_number

_QUOTES = "'\"`\u2018\u2019\u201c\u201d"
_DESCRIPTIONS = {
    "$END": "the end",
    "ANNOTATION": "an annotation such as @UpdateState",
    "NAME": "a name",
    "QUOTED_NAME": "a name",
    "STRING": "a text in quotes",
    "NUMBER": "a number",
}
_OPERATORS = {"COMPARISON", "PLUS", "MINUS", "STAR", "SLASH", "PERCENT", "NOT", "||", "(", "."}
_OPERATORS |= {"_AND", "_OR", "_IS", "_IN", "_BETWEEN", "_LIKE", "_REGEXP"}
_HINTS = {
    "&": "write 'and'",
    "|": "write 'or', or || to join texts",
    "!": "write 'not'",
    "$": "name a field without its $",
    "~": "write 'regexp'",
}


def parse_file(text: str, source: str, problems: Problems) -> list[Heading | Statement]:
    """The parts that could be read. The others are in `problems`."""
    if not _is_readable(text, source, problems):
        return []
    pieces = takewhile(lambda _: not problems.are_plenty(), _cut(text, source))
    parts = (_parse(piece, "part", place, problems) for piece, place in pieces)
    return [part for part in parts if part is not None]


def parse_expression(text: str, source: str, problems: Problems) -> Tree | None:
    if not _is_readable(text, source, problems):
        return None
    tree: Tree | None = _parse(text, "expression", Place(source, 1, 1), problems)
    return tree


def _is_readable(text: str, source: str, problems: Problems) -> bool:
    if len(text) > MAX_SOURCE:
        problems.add(Place(source, 1, 1), f"longer than {MAX_SOURCE:,} characters: is this the right file?")
    elif re.search("[\0\ud800-\udfff]", text):
        problems.add(Place(source, 1, 1), "this is not UTF-8 text: save it as UTF-8.")
    else:
        return True
    return False


@cache
def _lark() -> Lark:
    grammar = Path(__file__).with_name("grammar.lark").read_text("utf-8")
    return Lark(grammar, parser="lalr", start=["part", "expression"], transformer=_builder)


def _cut(text: str, source: str) -> Iterator[tuple[str, Place]]:
    """Each heading and statement, and where it starts."""
    comment, string, name = (
        _lark().get_terminal(name).pattern.to_regexp() for name in ("COMMENT", "STRING", "QUOTED_NAME")
    )
    place, start, blank = Place(source, 1, 1), 0, True
    for token in re.finditer(rf"(?P<comment>{comment})|{string}|{name}|/\*(?s:.*)|\w+|\S", text):
        if token["comment"] or (blank and token[0] == ";"):
            if blank and not token["comment"]:
                place, start = _after(place, text[start : token.end()]), token.end()
            continue
        if blank:
            closer = "]" if token[0] == "[" else ";"
        blank = token[0] == closer
        if blank:
            piece = text[start : token.end()]
            yield piece, place
            place, start = _after(place, piece), token.end()
    if not blank:
        yield text[start:], place


def _after(place: Place, text: str) -> Place:
    return _within(place, text.count("\n") + 1, len(text) - text.rfind("\n"))


def _within(start: Place, line: int, column: int) -> Place:
    return Place(start.source, start.line + line - 1, column + (start.column - 1 if line == 1 else 0))


class _Refused(Exception):
    """Takes a place and a message."""


def _parse(text: str, start: str, place: Place, problems: Problems) -> Any:
    _builder.start = place
    try:
        return _lark().parse(text, start=start)
    except _Refused as refusal:
        problems.add(*refusal.args)
    except UnexpectedInput as error:
        at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        offset = len(text.rstrip()) if at_end else error.pos_in_stream or 0
        problems.add(_after(place, text[:offset]), _explain(error, text[offset:]))
    return None


def _explain(error: UnexpectedInput, rest: str) -> str:
    found = re.match(r"@?\w{1,40}|\S", rest)
    word = found[0] if found else ""
    parser: Any = error.interactive_parser
    accepted = set(map(_spelling, parser.accepts()))
    if word and word in _QUOTES and not isinstance(error, UnexpectedToken):
        return f"the quote {word} is never closed: close it on the same line."
    if rest.startswith("/*"):
        return "the comment is never closed: end it with */."
    if word in _HINTS:
        return f"unexpected {word!r}: {_HINTS[word]}."
    if ";" in accepted and (word[:1] in ("@", "[") or word.lower() == "select"):
        return f"unexpected {word!r}: end the statement before it with a semicolon."
    return f"unexpected {repr(word) if word else 'end'}: expected {_describe(accepted)}."


def _spelling(terminal: str) -> str:
    """Punctuation as it is typed, and any other terminal's name."""
    if terminal == "$END" or terminal in _OPERATORS:
        return terminal
    pattern = _lark().get_terminal(terminal).pattern
    return pattern.value if pattern.type == "str" else terminal


def _describe(accepted: set[str]) -> str:
    if "CASE" in accepted:
        return "a field, a number, a function or a text in quotes"
    words = []
    if "_AND" in accepted and "_OR" in accepted:
        words, accepted = ["an operator"], accepted - _OPERATORS
    elif "PLUS" in accepted:
        accepted = accepted - (_OPERATORS - {"_AND"})
    for terminal in sorted(accepted):
        spelt = "*" if terminal == "STAR" else terminal.strip("_").lower()
        words.append(_DESCRIPTIONS.get(terminal, repr(spelt)))
    *most, last = dict.fromkeys(words)
    return f"{', '.join(most)} or {last}" if most else last


def _unquote(quoted: str) -> str:
    """Only a quote or a backslash is escaped, so that '\\d' and '\\\\d' are the same pattern."""
    doubled = f"|{quoted[0]}({quoted[0]})" if quoted[0] in "'\"" else ""
    return re.sub(rf"\\([\\{_QUOTES}]){doubled}", lambda escape: escape[0][1], quoted[1:-1])


@v_args(inline=True)
class _Builder(Transformer[Token, Any]):
    """One method for each name in the grammar. It runs as the parser reduces, so nothing recurses."""

    start = Place("", 1, 1)

    def _place(self, at: Token | Tree) -> Place:
        return at.place if isinstance(at, Tree) else _within(self.start, at.line or 1, at.column or 1)

    def _tree(self, kind: str, at: Token | Tree, value: Any, *parts: Tree) -> Tree:
        depth = 1 + max((part.depth for part in parts), default=0)
        if depth > MAX_NESTING:
            raise _Refused(self._place(at), f"nested more than {MAX_NESTING} deep: simplify the expression.")
        return Tree(kind, self._place(at), value, parts, depth)

    def _predicate(self, kind: str, negated: Token | None, *parts: Tree) -> Tree:
        tree = self._tree(kind, parts[0], None, *parts)
        return self.negation(negated, tree) if negated else tree

    def part(self, part: Heading | Statement) -> Heading | Statement:
        return part

    def heading(self, *names: Tree | Token) -> Heading:
        return Heading(tuple(name for name in names if isinstance(name, Tree)))

    def statement(self, annotations: Any, columns: Any, stream: Tree, *conditions: Tree | None) -> Statement:
        place = annotations[0].place if annotations else stream.place
        return Statement(place, annotations, columns, stream, tuple(filter(None, conditions)))

    def annotations(self, *annotations: Annotation) -> tuple[Annotation, ...]:
        return annotations

    def annotation(self, name: Token, *arguments: Argument) -> Annotation:
        return Annotation(str(name), self._place(name), arguments)

    def argument(self, name: Token | None, literal: Tree) -> Argument:
        return Argument(name and str(name), literal)

    def columns(self, *columns: Column | Token) -> tuple[Column, ...]:
        return tuple(column for column in columns if isinstance(column, Column))

    def column(self, tree: Tree, label: Tree | None) -> Column:
        if label:
            return Column(label.value.strip(), tree)
        return Column(".".join(tree.value) if tree.kind == "name" else None, tree)

    def word(self, token: Token) -> Tree:
        return self._tree("constant", token, token.strip("`"))

    stream = word

    def text(self, token: Token) -> Tree:
        return self._tree("constant", token, _unquote(token))

    def number(self, token: Token) -> Tree:
        if (number := to_number(str(token))) is None:
            raise _Refused(self._place(token), "the number is too large: put it in quotes if it is a text.")
        return self._tree("constant", token, number)

    def constant(self, token: Token) -> Tree:
        return self._tree("constant", token, {"true": True, "false": False}.get(token.lower()))

    def name(self, *words: Token) -> Tree:
        return self._tree("name", words[0], tuple(word.strip("`") for word in words))

    def call(self, name: Tree, *arguments: Tree) -> Tree:
        return self._tree("call", name, name.value, *arguments)

    def any_of(self, *parts: Tree) -> Tree:
        return self._tree("any_of", parts[0], None, *parts)

    def all_of(self, *parts: Tree) -> Tree:
        return self._tree("all_of", parts[0], None, *parts)

    def joined(self, *parts: Tree) -> Tree:
        return self._tree("joined", parts[0], None, *parts)

    def negation(self, keyword: Token, part: Tree) -> Tree:
        return self._tree("negation", keyword, None, part)

    def comparison(self, left: Tree, operator: Token, right: Tree) -> Tree:
        return self._tree("comparison", operator, str(operator), left, right)

    def arithmetic(self, left: Tree, operator: Token, right: Tree) -> Tree:
        return self._tree("arithmetic", operator, str(operator), left, right)

    def minus(self, operator: Token, part: Tree) -> Tree:
        return self.arithmetic(self._tree("constant", operator, 0), operator, part)

    def is_null(self, part: Tree, negated: Token | None, _null: Token) -> Tree:
        return self._predicate("is_null", negated, part)

    def among(self, part: Tree, negated: Token | None, *choices: Tree) -> Tree:
        return self._predicate("among", negated, part, *choices)

    def between(self, part: Tree, negated: Token | None, low: Tree, high: Tree) -> Tree:
        return self._predicate("between", negated, part, low, high)

    def like(self, part: Tree, negated: Token | None, pattern: Tree) -> Tree:
        return self._predicate("like", negated, part, pattern)

    def regexp(self, part: Tree, negated: Token | None, pattern: Tree) -> Tree:
        return self._predicate("regexp", negated, part, pattern)

    def when(self, condition: Tree, result: Tree) -> tuple[Tree, Tree]:
        return condition, result

    def case(self, keyword: Token, subject: Tree | None, *rest: Any) -> Tree:
        """Its parts are any subject, each `when` and its `then`, and the `else`."""
        *branches, otherwise = rest
        parts = [subject] if subject else []
        parts += [part for branch in branches for part in branch]
        parts.append(otherwise or self._tree("constant", keyword, None))
        return self._tree("case", keyword, subject is not None, *parts)


_builder = _Builder()
