"""The page and one overview, as a single file that needs nothing else."""

import base64
import hashlib
import re
from importlib.resources import files

import msgspec

from tailsess.analytics.overview import Overview

_PAGE = files("tailsess.web") / "page"
_CHARSET = '<meta charset="utf-8">'


def _inline(html: str, reference: str, tag: str) -> tuple[str, str]:
    """Put each referenced file in its place. Also gives their hashes, which alone the policy allows."""
    hashes = []

    def embed(match: re.Match[str]) -> str:
        content = (_PAGE / match[1]).read_text("utf-8")
        hashes.append(f"'sha256-{base64.b64encode(hashlib.sha256(content.encode()).digest()).decode()}'")
        return f"<{tag}>{content}</{tag}>"

    return re.sub(reference, embed, html), " ".join(hashes)


def render_report(overview: Overview) -> bytes:
    html = (_PAGE / "index.html").read_text("utf-8")
    html, styles = _inline(html, r'<link rel="stylesheet" href="([\w.]+)">', "style")
    html, scripts = _inline(html, r'<script src="([\w.]+)"></script>', "script")
    policy = (
        f"default-src 'none'; script-src {scripts}; style-src {styles}; img-src data:;"
        " base-uri 'none'; form-action 'none'"
    )
    html = html.replace(
        _CHARSET, f'{_CHARSET}\n<meta http-equiv="Content-Security-Policy" content="{policy}">'
    )
    # Without a `<`, no text in the data can end its element or open a comment.
    data = msgspec.json.encode(overview).decode().replace("<", "\\u003c")
    return html.replace(
        "<body>", f'<body>\n<script id="overview" type="application/json">{data}</script>', 1
    ).encode()
