"""The extensions for --rules, --ignore and --where. Without those, none of the language is imported."""

from collections.abc import Collection, Sequence

from tailsess.config.settings import Settings
from tailsess.formats.plan import RECORD_FIELDS, key_label
from tailsess.sessions.extension import Extension


def rule_extensions(
    settings: Settings,
    rules_text: str | None,
    fixed_fields: frozenset[str] | None,
    *,
    between: Sequence[Extension] = (),
    added_fields: Collection[str] = (),
) -> list[Extension]:
    """In the order to call them. Raises UsageError.

    Those before `between` only drop and group requests. Whatever can show or keep a value comes after it,
    which makes it the place for hiding addresses. `added_fields` are what earlier extensions add to
    requests and records.
    """
    extensions = list(between)
    of_requests = None if fixed_fields is None else fixed_fields.union(added_fields)
    of_key = frozenset(map(key_label, settings.key))
    of_records = RECORD_FIELDS.union(added_fields, of_key) - {"session"}
    if rules_text is not None:
        from tailsess.rules.actions import Workplace
        from tailsess.rules.compiler import Vocabulary, compile_rules
        from tailsess.rules.keying import Keying
        from tailsess.rules.statements import Statements
        from tailsess.rules.timestamps import Timestamps

        vocabulary = Vocabulary(of_requests, of_records, of_key)
        program = compile_rules(rules_text, settings.rules or "rules", vocabulary)
        work = Workplace()
        if program.selectors:
            program.hides_identifiers = settings.anonymize != "off"
            extensions.insert(0, Keying(program, work, Timestamps(settings)))
        extensions.append(Statements(program, work, settings.emit))
        of_records = program.record_fields
    if settings.ignore or settings.where:
        from tailsess.rules.expression import compile_expressions
        from tailsess.rules.filters import Ignore, Where

        if settings.ignore:
            ignored = compile_expressions(settings.ignore, "--ignore", of_requests, needs_all=False)
            extensions.insert(0, Ignore(ignored))
        if settings.where:
            extensions.append(
                Where(compile_expressions(settings.where, "--where", of_records, needs_all=True))
            )
    return extensions
