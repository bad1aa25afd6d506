"""Take the pictures in docs/images from the real commands: `python -m scripts.screenshots [FOLDER]`.

Needs tmux, Chromium and Playwright. Looks best with the Inter and JetBrains Mono fonts installed.
"""

import io
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright
from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

from scripts.sample_log import sample_lines

TAILSESS = [sys.executable, "-m", "tailsess"]
PATIENCE_SECONDS = 120
COLOURS = ("263140", "ff8791", "8fd88a", "f2bf5e", "7fb4ff", "bba7ff", "3fd3bf", "e6edf4", "465569")
PALETTE = [tuple(bytes.fromhex(colour)) for colour in (*COLOURS, *COLOURS[1:8])]
THEME = TerminalTheme((15, 21, 29), (230, 237, 244), PALETTE[:8], PALETTE[8:])
WINDOW = """<pre style="display: inline-block; margin: 0; padding: 16px 18px; border-radius: 12px;
color: {foreground}; background: {background}; font: 14px/18px 'JetBrains Mono', monospace;
font-variant-ligatures: none">{code}</pre>"""


class Terminal:
    """A tmux server of its own, running one command."""

    def __init__(self, address: Path) -> None:
        self._command = ["tmux", "-u", "-f", "/dev/null", "-S", str(address)]

    def tmux(self, *arguments: object) -> str:
        return subprocess.check_output([*self._command, *map(str, arguments)], encoding="utf-8")

    def wait_for(self, text: str) -> None:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while text not in (screen := self.tmux("capture-pane", "-p")):
            if time.monotonic() > deadline:
                raise SystemExit(f"No {text!r} on the screen:\n{screen}")
            time.sleep(0.5)

    def photograph(self, browser: Browser, path: Path) -> None:
        console = Console(file=io.StringIO(), record=True, width=1000)
        console.print(Text.from_ansi(self.tmux("capture-pane", "-p", "-e", "-N").rstrip()), end="")
        page = browser.new_page(device_scale_factor=2, viewport={"width": 1800, "height": 1200})
        page.set_content(console.export_html(theme=THEME, inline_styles=True, code_format=WINDOW))
        page.locator("pre").screenshot(path=path, omit_background=True)


@contextmanager
def terminal(folder: Path, columns: int, rows: int, *arguments: str) -> Iterator[Terminal]:
    window = Terminal(folder / f"{arguments[0]}-{columns}.tmux")
    window.tmux("new-session", "-d", "-c", folder, "-x", columns, "-y", rows, *TAILSESS, *arguments)
    try:
        yield window
    finally:
        window.tmux("send-keys", "C-c")
        window.tmux("kill-server")


@contextmanager
def growing_log(path: Path) -> Iterator[None]:
    """Three weeks of lines at once, and the rest as their times come."""
    now, stop = time.time(), threading.Event()
    lines = sample_lines(now + 600, days=21)
    path.write_text("".join(line for stamp, line in lines if stamp <= now))

    def append() -> None:
        with path.open("a", buffering=1) as file:
            for stamp, line in lines:
                if stamp > now and not stop.wait(stamp - time.time()):
                    file.write(line)

    threading.Thread(target=append, daemon=True).start()
    try:
        yield
    finally:
        stop.set()


def free_address() -> str:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return f"127.0.0.1:{probe.getsockname()[1]}"


def main(images: Path) -> None:
    images.mkdir(parents=True, exist_ok=True)
    address = free_address()
    daemon = ("run", "access.log", "--listen", address, "--state-dir", "state")
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name, sync_playwright() as playwright:
        folder = Path(name)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with growing_log(folder / "access.log"):
            with terminal(folder, 120, 20, "run", "access.log") as stream:
                stream.wait_for("next close")
                time.sleep(6)  # Until the backlog has left the rate.
                stream.photograph(browser, images / "stream.png")
            with terminal(folder, 80, 24, *daemon) as server:
                server.wait_for("next close")
                with terminal(folder, 176, 45, "top", "--connect", address) as top:
                    top.wait_for("CLOSES")
                    time.sleep(3)
                    top.photograph(browser, images / "top.png")
                for scheme in ("light", "dark"):
                    view = {"width": 1320, "height": 860}
                    page = browser.new_page(viewport=view, color_scheme=scheme, device_scale_factor=1.5)
                    page.goto(f"http://{address}/")
                    page.wait_for_selector("#online button")
                    page.screenshot(path=images / f"page-{scheme}.png")


if __name__ == "__main__":
    main(Path(sys.argv[1] if len(sys.argv) > 1 else "docs/images"))
