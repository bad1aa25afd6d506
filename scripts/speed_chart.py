"""Draw docs/images/speed.svg from the figures in docs/performance.md: `make docs`."""

import re
from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
COST = r"([\d.]+) s, [\d.]+ s CPU, ([\d,]+) MB"
RACE = re.compile(rf"^\| ([35] million [^|]+?) \| \*\*{COST}.*?DuckDB {COST}.*?Polars {COST}", re.MULTILINE)
COLOURS = {"tailsess": "#0d9488", "DuckDB": "#94a3b8", "Polars": "#cbd5e1"}
PANELS = (("Wall time", "s", 90), ("Peak memory", "MB", 450))
BAR, LONGEST = 18, 260


def chart() -> str:
    races = RACE.findall((DOCS / "performance.md").read_text())
    height = 40 + len(races) * (3 * BAR + 34)
    shapes = [f'<rect width="800" height="{height}" fill="#fff"/>']
    for panel, (title, unit, left) in enumerate(PANELS):
        shapes.append(f'<text x="{left}" y="22" font-weight="bold">{title} (shorter is better)</text>')
        figures = [race[1 + panel :: 2] for race in races]
        most = max(_number(figure) for three in figures for figure in three)
        for index, three in enumerate(figures):
            top = 56 + index * (3 * BAR + 34)
            if not panel:
                shapes.append(f'<text x="10" y="{top - 6}" font-style="italic">{races[index][0]}</text>')
            for (name, colour), figure in zip(COLOURS.items(), three, strict=True):
                width = round(_number(figure) / most * LONGEST)
                shapes.append(
                    f'<rect x="{left}" y="{top}" width="{width}" height="{BAR - 3}" fill="{colour}"/>'
                )
                shapes.append(f'<text x="{left + width + 6}" y="{top + 12}">{figure} {unit}</text>')
                if not panel:
                    shapes.append(f'<text x="20" y="{top + 12}">{name}</text>')
                top += BAR
    style = 'font-family="sans-serif" font-size="13" fill="#1e293b"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" width="800" height="{height}" {style}>'
    return "\n".join([opening, *shapes, "</svg>\n"])


def _number(figure: str) -> float:
    return float(figure.replace(",", ""))


if __name__ == "__main__":
    (DOCS / "images" / "speed.svg").write_text(chart())
