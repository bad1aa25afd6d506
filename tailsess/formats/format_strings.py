"""An nginx `log_format` or Apache `LogFormat`, as pasted, to the variables it holds and the text between."""

import re
from typing import NamedTuple

from tailsess.errors import UsageError

_NGINX_VARIABLE = r"\$(?:\{(\w+)\}|(\w+))"
_APACHE_DIRECTIVE = r"%[<>!\d,]*(?:\{([^}]*)\})?[<>]?(\^t[io]|.?)"
_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""

_DIRECTIVES = {
    "a": "remote_addr", "A": "server_addr", "b": "body_bytes_sent", "B": "body_bytes_sent",
    "D": "request_time_us", "f": "request_filename", "h": "remote_host", "H": "server_protocol",
    "I": "request_length", "k": "connection_requests", "l": "remote_logname", "L": "log_id",
    "m": "request_method", "O": "bytes_sent", "p": "server_port", "P": "pid", "q": "query_string",
    "r": "request", "R": "handler", "s": "status", "S": "bytes_transferred", "T": "request_time",
    "u": "remote_user", "U": "uri", "v": "server_name", "V": "host", "X": "connection_status",
}  # fmt: skip
_PREFIXES = {
    "c": "", "C": "cookie_", "e": "env_", "i": "http_", "n": "note_", "o": "sent_http_", "x": "",
    "^ti": "trailer_", "^to": "sent_trailer_",
}  # fmt: skip
_WITH_ARGUMENT = {
    ("a", "c"): "connection_addr", ("h", "c"): "connection_host", ("p", "remote"): "remote_port",
    ("T", "ms"): "request_time_ms", ("T", "us"): "request_time_us", ("P", "tid"): "thread_id",
}  # fmt: skip
_SHORTHANDS = {"%T": "%H:%M:%S", "%F": "%Y-%m-%d", "%D": "%m/%d/%y", "%R": "%H:%M", "%r": "%I:%M:%S %p"}


class Variable(NamedTuple):
    name: str
    shape: str = ""
    """For a time, its own punctuation, which does not end it."""


class Template(NamedTuple):
    literals: list[str]
    """One more than there are variables: each stands before the variable with its index."""
    variables: list[Variable]
    escaped: bool = True


def is_format_string(text: str) -> bool:
    return "$" in text or "%" in text


def parse_format_string(text: str) -> Template:
    text = text.strip()
    is_nginx = not text.lower().startswith("logformat") and re.search(_NGINX_VARIABLE, text)
    return _nginx(text) if is_nginx else _apache(text)


def _nginx(text: str) -> Template:
    start = re.match(r"""(log_format\s+\S+\s+|\w+\s+(?=['"e]))?(?:escape=(\w+)\s+)?""", text)
    assert start
    rest = text[start.end() :]
    if text.startswith("log_format") or re.fullmatch(rf"(?=')(?:(?:{_QUOTED})\s*|#.*\n\s*)+;?", rest):
        words = re.findall(rf"{_QUOTED}|#.*|[^\s;]+", rest)
        text = "".join(word[1:-1] if word[0] in "'\"" else word for word in words if word[0] != "#")
    pieces = re.split(_NGINX_VARIABLE, _unescaped(text))
    names = [braced or bare for braced, bare in zip(pieces[1::3], pieces[2::3], strict=True)]
    variables = [Variable(name, "//::: " if name == "time_local" else "") for name in names]
    return Template(pieces[::3], variables, start[2] != "none")


def _apache(text: str) -> Template:
    whole = re.fullmatch(rf"(?:logformat\s+)?({_QUOTED})(?:\s+[\w-]+)?", text.replace("\\\n", ""), re.I)
    pieces = re.split(_APACHE_DIRECTIVE, _unescaped(whole[1][1:-1] if whole else text))
    literals, variables = [pieces[0]], list[Variable]()
    for argument, letter, after in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if letter == "%":
            literals[-1] += "%" + after
            continue
        if letter == "t" and not argument:
            literals[-1] += "["
            variables.append(Variable("time_local"))
            after = "]" + after
        elif letter == "t":
            before, shape, behind = _time_shape(argument)
            literals[-1] += before
            after = behind + after
            # Apache has no one directive for a time with a fraction, so people write several.
            if variables and variables[-1].shape and literals[-1] in ("", ".", ",", " ", "T"):
                shape = variables.pop().shape + literals.pop() + shape
            variables.append(Variable("time", shape))
        else:
            variables.append(Variable(_directive_name(letter, argument)))
        literals.append(after)
    return Template(literals, variables)


def _time_shape(argument: str) -> tuple[str, str, str]:
    """A `strftime` pattern, and the text before and after it."""
    pattern = argument.removeprefix("begin:").removeprefix("end:")
    for shorthand, meaning in _SHORTHANDS.items():
        pattern = pattern.replace(shorthand, meaning)
    parts = re.fullmatch(r"([^%]*)(%.*?)([\]\"]*)", pattern)
    return (parts[1], parts[2], parts[3]) if parts else ("", "%s", "")


def _directive_name(letter: str, argument: str | None) -> str:
    if argument and letter in _PREFIXES:
        return _PREFIXES[letter] + re.sub(r"\W", "_", argument.lower())
    if letter not in _DIRECTIVES:
        raise UsageError(f"--format has %{letter}, which is not a directive of Apache's LogFormat.")
    return _WITH_ARGUMENT.get((letter, argument or ""), _DIRECTIVES[letter])


def _unescaped(text: str) -> str:
    meanings = {"t": "\t", "n": "", "r": ""}
    return re.sub(r"""\\(["'\\tnr])""", lambda match: meanings.get(match[1], match[1]), text)


def date_order(template: Template) -> str | None:
    """What the format itself says of the order of day and month."""
    for variable in template.variables:
        if order := re.match(r"%([de]\W%m|m\W%[de])", variable.shape):
            return "mdy" if order[1][0] == "m" else "dmy"
    return None
