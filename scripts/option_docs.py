"""Write docs/options.md from the option schema: `make docs`."""

from pathlib import Path

from tailsess.config.settings import SPECS, flag, toml_key

ROOT = Path(__file__).parent.parent

PAGE = """\
# Options

Each option has three spellings: the flag `--max-duration`, the variable `TAILSESS_MAX_DURATION` and the TOML
key `max_duration`. Flags override variables, which override the file named by `--config` or
`TAILSESS_CONFIG`. An unknown key or variable is refused. [`config/tailsess.toml`](../config/tailsess.toml) is
a commented example, and `tailsess check` validates one.

- A duration `D` is `90`, `90s`, `500ms`, `0.45s`, `1h30m` or `1d`, in any case, up to `36500d`.
- An option that can be repeated is a list in TOML. In a variable, its items are parted by spaces and quoted
  as in a shell.
- An option shown without dashes has no flag. Secrets are among them, because `ps` shows flags to everyone.
- Exit status: 0 when done or stopped by a signal, 2 for bad usage or config, 1 for anything else.

| Option | Commands | Meaning |
|---|---|---|
"""


def options_page() -> str:
    rows = []
    for name, spec in SPECS.items():
        has_flag = spec.commands and not spec.secret
        spelling = f"{spec.short} {flag(name)} {spec.metavar}".strip() if has_flag else toml_key(name)
        cells = [f"`{spelling}`", ", ".join(sorted(spec.commands)), spec.help.replace("*", r"\*")]
        rows.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |\n")
    return PAGE + "".join(rows)


if __name__ == "__main__":
    (ROOT / "docs" / "options.md").write_text(options_page())
