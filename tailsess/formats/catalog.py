"""The formats that are known by name, and how each is put together."""

from tailsess.formats import ncsa
from tailsess.formats.dates import Calendar
from tailsess.formats.escapes import without_percents, without_pluses
from tailsess.formats.headers import Header
from tailsess.formats.layout import Layout
from tailsess.formats.plan import Plan
from tailsess.formats.rows import Format
from tailsess.formats.table import WHITE_SPACE, TableReader

NCSA_NAMES = ("combined", "common", "vhost_combined", "vhost_common", "nginx", "apache")
W3C_NAMES = ("w3c", "iis", "cloudfront")
TABLE_NAMES = ("csv", "tsv", "edgar")


class Catalog:
    """The formats that one stream may be in, each made when it is first tried."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        options = plan.options
        self.calendar = Calendar(options.timezone, options.date_order)
        self._asked = asked = options.format.strip().lower()
        self.takes_w3c = asked in ("auto", *W3C_NAMES) and not options.columns
        self.takes_tables = asked in ("auto", *TABLE_NAMES)
        self.candidates: tuple[str, ...] = ("combined",) if asked in ("auto", *NCSA_NAMES) else ()
        """The formats that need no header, in the order they are tried."""
        self._made: dict[str, Format] = {}

    def named(self, name: str) -> Format:
        if name not in self._made:
            layout = Layout(self.plan, name, ncsa.COLUMNS)
            self._made[name] = Format(ncsa.NcsaReader(layout), layout, self.plan, self.calendar)
        return self._made[name]

    def table(self, header: Header) -> Format:
        family = "edgar" if self._asked == "edgar" else header.family
        utc = family in W3C_NAMES or (family == "edgar" and self.plan.options.timezone is None)
        decode_agent = {"w3c": without_pluses, "cloudfront": without_percents}.get(family)
        layout = Layout(self.plan, family, header.columns, utc=utc, decode_agent=decode_agent)
        reader = TableReader(layout, ord(header.separator) if header.separator else WHITE_SPACE)
        return Format(reader, layout, self.plan, self.calendar)
