"""Options for where records go."""

from dataclasses import dataclass

from tailsess.config.option import option, texts


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DeliveryOptions:
    output: tuple[str, ...] = option(
        ("-",), texts, "DEST", "Where records go.", commands="run replay ship", short="-o", repeatable=True
    )
