"""A request's parameters. A bad one is refused by name."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Literal, TypeVar

import msgspec
from aiohttp import web
from msgspec import inspect

from tailsess.analytics.periods import parse_time
from tailsess.web.replies import Refusal

S = TypeVar("S", bound=msgspec.Struct)


class Between(msgspec.Struct, kw_only=True):
    start: str | None = msgspec.field(default=None, name="from")
    end: str | None = msgspec.field(default=None, name="to")


class SeriesQuery(Between):
    by: Literal["hour", "day"] = "hour"


class StatisticsQuery(Between):
    quantiles: str | None = None
    top: Annotated[int, msgspec.Meta(ge=0, le=250)] = 10


def parameters(request: web.BaseRequest, kind: type[S]) -> S:
    known = kind.__struct_encode_fields__
    for name in request.query:
        if name not in known:
            raise Refusal(400, f"Unknown parameter {name[:40]!r}: expected {', '.join(known)}.")
    try:
        return msgspec.convert({name: single(request, name) for name in request.query}, kind, strict=False)
    except msgspec.ValidationError as error:
        name = str(error).rpartition("`$.")[2].rstrip("`")
        (field,) = (field for field in msgspec.structs.fields(kind) if field.encode_name == name)
        expected = _described(inspect.type_info(field.type))
        raise Refusal(400, f"Bad parameter {name}: expected {expected}.") from None


def _described(kind: inspect.Type) -> str:
    if isinstance(kind, inspect.LiteralType):
        return f"one of {', '.join(map(str, kind.values))}"
    if isinstance(kind, inspect.IntType):
        return f"a whole number from {kind.ge} to {kind.le}"
    return "a shorter text"


def single(request: web.BaseRequest, name: str) -> str:
    values = request.query.getall(name, ())
    if len(values) != 1:
        raise Refusal(400, f"The parameter {name} is {'given more than once' if values else 'missing'}.")
    return values[0]


@contextmanager
def blame(name: str) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise Refusal(400, f"Bad parameter {name}: {error}.") from None


def time_parameter(name: str, text: str) -> int:
    with blame(name):
        # A plus that was not escaped, as in 12:00:00+02:00, arrives as a space.
        return parse_time(re.sub(r"(?<=:\d\d) (?=\d\d:?\d\d$)", "+", text) if " " in text else text)


def quantile_list(text: str) -> list[str]:
    shares = [share.strip() for share in text.split(",")]
    if len(shares) > 100 or not all(
        re.fullmatch(r"0?\.[0-9]{1,9}|0|1(\.0{1,9})?", share) for share in shares
    ):
        raise Refusal(
            400, "Bad parameter quantiles: expected up to 100 numbers from 0 to 1, such as 0.5,0.99."
        )
    return shares
