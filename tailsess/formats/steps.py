"""A template, compiled once to the steps that read its lines."""

from tailsess.formats.format_strings import Template, Variable
from tailsess.formats.layout import Layout
from tailsess.formats.reader import DATE, PEER, REQUEST, SIZE, STATUS, TIME, UNUSED
from tailsess.formats.template import LIST, NUMBER, TEXT, WORD, Step, TemplateReader

_HOSTS = ("host", "http_host", "server_name")
_PATHS = ("uri", "document_uri")
_QUERIES = ("args", "query_string")


def simplified(template: Template) -> Template:
    """Join variables that have nothing between them, since no reader could tell where one ends."""
    literals, variables = template.literals[:1], list[Variable]()
    for variable, after in zip(template.variables, template.literals[1:], strict=True):
        if variables and not literals[-1] and variables[-1].name not in _HOSTS:
            first, second = variables.pop().name, variable.name
            literals.pop()
            if first in _PATHS and second in ("is_args", *_QUERIES):
                variable = Variable(first if second == "is_args" else "url")
            else:
                variable = Variable(f"{first}+{second}")
        variables.append(variable)
        literals.append(after)
    return Template(literals, variables, template.escaped)


def template_reader(template: Template, layout: Layout, *, guessed: bool) -> TemplateReader:
    """A `guessed` format must match closely, as far as the request. A given one need only reach the time."""
    literals, steps = list(template.literals), list[Step]()
    for index, (variable, cell) in enumerate(zip(template.variables, layout.cells, strict=True)):
        before = literals[index]
        if steps and (not before or (before == ":" and variable.name.endswith("_port"))):
            step = steps[-1]
            step.split_at, step.second_cell = ord(before or "/"), cell
        else:
            steps.append(step := Step(cell, _kind(variable, cell, guessed)))
        after = literals[index + 1]
        if not step.split_at and before.endswith('"') and after.startswith('"'):
            step.quoted = True
            after = literals[index + 1] = after[1:]
            if len(steps) == 1:
                literals[0] = before[:-1]
            elif steps[-2].kind == TEXT and not steps[-2].quoted:
                steps[-2].overlap = 1  # Free text may hold spaces, so it is the quote that ends it.
            else:
                steps[-2].delimiter = steps[-2].delimiter[:-1]
        step.delimiter = after.encode()
        if not step.quoted and len(after) == 1:
            step.passes = ("  " if cell == REQUEST else variable.shape).count(after)

    needed = (REQUEST,) if guessed else (TIME, DATE)
    required = max((index for index, step in enumerate(steps) if step.cell in needed), default=0)
    while len(steps) > required + 1 and steps[-1].cell == steps[-1].second_cell == UNUSED:
        steps.pop()
    return TemplateReader(layout, literals[0].encode(), steps, required, template.escaped)


def _kind(variable: Variable, cell: int, guessed: bool) -> int:
    name = variable.name
    if cell in (STATUS, SIZE) or (guessed and "bytes" in name):
        return NUMBER
    if "forwarded" in name or (name.startswith("upstream_") and not guessed):
        return LIST
    is_word = cell == PEER or (guessed and cell not in (TIME, REQUEST) and name != "captured_headers")
    return WORD if is_word else TEXT
