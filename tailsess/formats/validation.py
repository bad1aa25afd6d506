"""What can be known to be wrong, or to be there, before any line is read."""

from tailsess.config.reading import ReadingOptions
from tailsess.errors import UsageError
from tailsess.formats.catalog import Catalog
from tailsess.formats.layout import DEFAULT_KEY, Layout
from tailsess.formats.plan import Plan
from tailsess.formats.reader import DATE, TIME


def validate(plan: Plan) -> None:
    """Refuse a format or a key that cannot work, whatever the log."""
    catalog = Catalog(plan)
    problems = []
    if plan.options.columns and catalog.family != "csv":
        problems.append(
            "--columns names the columns of a CSV or TSV file, so it cannot go with this --format."
        )
    elif layout := _fixed_layout(catalog):
        if plan.needs_time and TIME not in layout.cells and DATE not in layout.cells:
            problems.append("The format has no time: add it, or name its field with --field time=NAME.")
        if layout.is_unusable or layout.absent_columns or (plan.key and not any(map(layout.has, plan.key))):
            explanation = layout.explain_keyless()
            problems.append(f"{explanation[0].upper()}{explanation[1:]}.")
    if problems:
        raise UsageError(*problems)


def fixed_fields(options: ReadingOptions) -> frozenset[str] | None:
    """The names of all fields, if the options settle them."""
    layout = _fixed_layout(Catalog(Plan(options, DEFAULT_KEY)))
    return None if layout is None else frozenset((*DEFAULT_KEY, *layout.field_names()))


def _fixed_layout(catalog: Catalog) -> Layout | None:
    if catalog.plan.options.columns:
        return Layout(catalog.plan, "csv", catalog.plan.options.columns)
    return None if catalog.family in ("auto", "json", "csv", "w3c") else catalog.named(catalog.family).layout
