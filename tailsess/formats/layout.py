"""Which cell each of a format's columns fills, and where the plan's key and fields then come from."""

from collections.abc import Callable, Sequence

from tailsess.formats.names import GUESSED, MAPPABLE, STANDARD, fold, fold_path, usual_roles
from tailsess.formats.plan import Plan
from tailsess.formats.reader import (
    DATE,
    FORWARDED,
    HOST,
    METHOD,
    PATH,
    PEER,
    PROTOCOL,
    QUERY,
    REQUEST,
    ROLE_COUNT,
    TIME,
    UNUSED,
    URL,
)

DEFAULT_KEY = ("ip", "agent", "host")
_USERS_OWN = ("csv", "tsv", "regex")
"""Formats whose columns the user named."""
_IMPLIED = {
    REQUEST: (METHOD, URL, PATH, QUERY, PROTOCOL),
    URL: (PATH, QUERY),
    PATH: (URL, QUERY),
    FORWARDED: (PEER,),
}


class Layout:
    """A source is a cell, or the negative of a role for the standard field that is made from it."""

    def __init__(
        self,
        plan: Plan,
        name: str,
        columns: Sequence[str] | None,
        *,
        utc: bool = False,
        decode_agent: Callable[[bytes], bytes] | None = None,
    ) -> None:
        """Without `columns`, each line names its own."""
        self.name = name
        self.utc = utc
        """Whether the format says that a stamp with no zone is in UTC."""
        self.decode_agent = decode_agent
        self.cell_count = ROLE_COUNT
        self.columns = columns
        self._plan = plan
        self.key_is_default = set(plan.key) == set(DEFAULT_KEY)
        self._mapping = dict(plan.options.field)
        present = {fold_path(column) for column in columns or ()}
        self.absent_columns = [
            column
            for column in self._mapping.values()
            if columns is not None and fold_path(column) not in present
        ]
        """Those that the user mapped a field to in vain."""
        self._mapped_roles = {
            fold_path(column): MAPPABLE[field]
            for field, column in self._mapping.items()
            if field in MAPPABLE and column not in self.absent_columns
        }
        self.named_cells: dict[str, int] = {}
        """Without `columns`: the cell of each folded path that was asked for."""
        self.cells = self._assign_roles(columns or ())
        """The cell of each column."""
        self.key_sources = [self._source(field) for field in plan.key]
        self._missing_key_fields = [
            field for field in plan.key if field not in DEFAULT_KEY and not self.has(field)
        ]
        self.is_unusable = bool(self._missing_key_fields or (self.absent_columns and name in _USERS_OWN))
        self.field_sources = [
            (field, source) for field in self._field_names() if (source := self._source(field))
        ]
        if plan.times_only:
            needed = {TIME, DATE, FORWARDED, *map(abs, self.key_sources)}
            self.cells = [cell if cell in needed else UNUSED for cell in self.cells]

    def role(self, column: str) -> tuple[int, int]:
        """A column's role, or `UNUSED`, and its rank among the columns that have that role."""
        folded = fold_path(column)
        if folded in self._mapped_roles:
            return self._mapped_roles[folded], 0
        role, rank = usual_roles().get(folded) or usual_roles().get(fold(column), (UNUSED, 0))
        mapped = set(self._mapped_roles.values())
        if PATH in mapped or URL in mapped:
            mapped |= {REQUEST, URL, PATH}
        return (UNUSED, 0) if role in mapped else (role, rank)

    def leads_into(self, path: str) -> bool:
        """Whether the JSON object at this folded path can hold a member that matters."""
        prefix = path + "."
        wanted = (*usual_roles(), *self._mapped_roles, *self.named_cells)
        return any(name.startswith(prefix) for name in wanted)

    def shows(self, column: str) -> bool:
        """Whether, among all fields, a column appears under its own name and not just as a standard field."""
        return not self.role(column)[0] or fold(column) in GUESSED

    def has(self, field: str) -> bool:
        if self.columns is None:
            return True
        if field in STANDARD:
            return any(STANDARD[field] in (cell, *_IMPLIED.get(cell, ())) for cell in self.cells)
        return self._column(field) is not None or MAPPABLE.get(field) in self.cells

    def field_names(self) -> list[str]:
        """All that can be asked for, in their usual spelling."""
        names = (*MAPPABLE, *self._mapping, *(self.columns or ()))
        return [field for field in dict.fromkeys(names) if field and self.has(field)]

    def explain_keyless(self) -> str:
        if self.absent_columns:
            columns = ", ".join((self.columns or ())[:50])
            return (
                f"--field names {', '.join(self.absent_columns)}, but the format's own fields are {columns}"
            )
        if self._missing_key_fields:
            problem = f"the {self.name} format has no field {', '.join(self._missing_key_fields)} for the key"
        else:
            problem = f"there is a value for none of the key's fields ({', '.join(self._plan.key)})"
        if self.columns is None:
            return f"{problem}: name the visitor's field with --key"
        return f"{problem}: give --key some of {', '.join(self.field_names()[:50])}"

    def _assign_roles(self, columns: Sequence[str]) -> list[int]:
        ranked = sorted((*self.role(column), index) for index, column in enumerate(columns))
        winners = {role: index for role, _, index in reversed(ranked) if role}
        # Tables made from the common log format call the client `host`.
        has_client = PEER in winners or FORWARDED in winners
        if self.host_may_be_client() and not has_client and HOST in winners:  # noqa: SIM102
            if self.name in _USERS_OWN and fold(columns[winners[HOST]]) == "host":
                winners[PEER] = winners.pop(HOST)
        roles = {index: role for role, index in winners.items()}
        return [roles.get(index, UNUSED) for index in range(len(columns))]

    def host_may_be_client(self) -> bool:
        return "host" not in self._mapping and ("ip" in self._plan.key or "ip" in self._plan.fields)

    def _field_names(self) -> list[str]:
        names = sorted(self._plan.fields)
        if self._plan.all_fields:
            own = [column for column in self.columns or () if column and self.shows(column)]
            mapped = [field for field in self._mapping if field not in MAPPABLE]
            names = [*STANDARD, *own, *mapped, *self._plan.key, *names]
        return list(dict.fromkeys(names))

    def _source(self, field: str) -> int:
        """0 if the format has no such field."""
        if field in STANDARD:
            return -STANDARD[field]
        if self.columns is None:
            if field in ("time", "forwarded"):
                return MAPPABLE[field]
            path = fold_path(self._mapping.get(field, field))
            if path not in self.named_cells:
                self.named_cells[path] = self._new_cell()
            return self.named_cells[path]
        index = self._column(field)
        if index is None:
            return MAPPABLE.get(field, UNUSED)
        self.cells[index] = self.cells[index] or self._new_cell()
        return self.cells[index]

    def _column(self, field: str) -> int | None:
        """By its exact name, else in any case and punctuation, else as the name of a header or cookie."""
        name, columns = self._mapping.get(field, field), self.columns or ()
        if name in columns:
            return columns.index(name)
        folded = [fold(column) for column in columns]
        spellings = (prefix + fold(name) for prefix in ("", "http", "cs", "cookie"))
        return next(
            (folded.index(spelling) for spelling in spellings if spelling and spelling in folded), None
        )

    def _new_cell(self) -> int:
        self.cell_count += 1
        return self.cell_count - 1
