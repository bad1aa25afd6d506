"""Options for where records go."""

from dataclasses import dataclass

from tailsess.config.option import SECOND, choice, option, positive_duration, texts

ENCODINGS = ("json", "csv", "edgar")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DeliveryOptions:
    output: tuple[str, ...] = option(
        ("-",),
        texts,
        "DEST",
        "Where records go: -, a path (with %Y, %m, %d or %H for one file a period), tcp://, tls://, unix://,"
        " udp://, http(s):// or kafka://. Repeatable. Default: - (stdout).",
        commands="run replay ship",
        short="-o",
        repeatable=True,
    )
    output_format: str | None = option(
        None,
        choice(*ENCODINGS),
        "|".join(ENCODINGS),
        "How records are written; a prefix, as in csv:DEST, sets it for one destination."
        " Default: csv for a .csv file, else json (JSON lines).",
        commands="run replay",
    )
    retry_for: int = option(
        15 * SECOND,
        positive_duration,
        "D",
        "How long replay waits for a network destination that is away; run waits for ever. Default: 15s.",
        commands="replay",
    )
    kafka_settings: tuple[str, ...] = option(
        (),
        texts,
        "NAME=VALUE",
        "librdkafka settings for every kafka:// address, such as security.protocol=SSL. Default: none.",
        secret=True,
        repeatable=True,
    )
