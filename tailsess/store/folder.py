"""The state folder: finding it, holding it alone, and the plain files in it."""

import fcntl
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from xxhash import xxh32_hexdigest

from tailsess.errors import TailsessError, UsageError

_SERVES = "destinations.json"


def locate(
    named: str | None, outputs: Sequence[str], listen: str | None, environ: Mapping[str, str] = os.environ
) -> Path | None:
    """The folder for a daemon with these destinations (stdout aside), or None if it keeps no state."""
    if named:
        return Path(named).expanduser().absolute()
    if not outputs and not listen:
        return None
    if from_systemd := environ.get("STATE_DIRECTORY"):
        return Path(from_systemd.split(":")[0]).absolute()
    root = _state_home(environ) / "tailsess"
    served = {folder: _destinations(folder) for folder in sorted(root.glob("*/"))}
    for wanted in (outputs, [listen]):
        found = [folder for folder, known in served.items() if known.intersection(wanted)]
        if len(found) > 1:
            raise UsageError(
                f"These destinations have separate states ({', '.join(map(str, found))}):"
                " choose the one to go on from with --state-dir."
            )
        if found:
            return found[0]
    return root / _file_name(outputs[0] if outputs else str(listen))


def _state_home(environ: Mapping[str, str]) -> Path:
    if os.path.isabs(home := environ.get("XDG_STATE_HOME", "")):
        return Path(home)
    if not os.path.isabs(home := os.path.expanduser("~/.local/state")):
        raise UsageError("This user has no home folder to keep state in: name one with --state-dir.")
    return Path(home)


def _destinations(folder: Path) -> set[str]:
    try:
        return set(json.loads((folder / _SERVES).read_bytes()))
    except FileNotFoundError:
        return set()
    except (ValueError, TypeError):
        raise TailsessError(
            f"{folder / _SERVES} is damaged: delete it, and start its daemon once with --state-dir {folder}."
        ) from None


def _file_name(destination: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9]+", "-", destination)[-40:].strip("-")
    return f"{readable}-{xxh32_hexdigest(os.fsencode(destination))}"


@contextmanager
def held(folder: Path) -> Iterator[None]:
    """Create the folder if need be, and keep every other daemon out of it."""
    try:
        _make(folder)
        lock = os.open(folder / "lock", os.O_CREAT | os.O_RDWR, 0o600)
    except OSError as error:
        cause = f"{error.filename} is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise TailsessError(
            f"Cannot keep state in {folder}: {cause}. Name a writable folder with --state-dir."
        ) from None
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TailsessError(
                f"Another tailsess is already running with the state in {folder}:"
                " stop it, or give this one a folder of its own with --state-dir."
            ) from None
        yield
    finally:
        os.close(lock)


def _make(folder: Path) -> None:
    if not folder.is_dir():
        _make(folder.parent)
        folder.mkdir(0o700, exist_ok=True)
        _sync(folder.parent)


def remember(folder: Path, destinations: Sequence[str]) -> None:
    """Let `locate` find the folder by any destination that it has ever served."""
    known = _destinations(folder)
    if not known.issuperset(destinations):
        draft = folder / f"{_SERVES}.new"
        with open(draft, "w", opener=_private) as file:
            json.dump(sorted(known.union(destinations)), file)
        replace_durably(draft, folder / _SERVES)


def keep_refused(folder: Path, sink: str, lines: bytes) -> Path:
    path = folder / f"refused-{_file_name(sink)}.jsonl"
    with open(path, "a+b", opener=_private) as file:
        size = os.fstat(file.fileno()).st_size
        torn = size and os.pread(file.fileno(), 1, size - 1) != b"\n"
        file.write(b"\n" + lines if torn else lines)
    _sync(path)
    _sync(folder)
    return path


def replace_durably(draft: Path, path: Path) -> None:
    _sync(draft)
    draft.replace(path)
    _sync(path.parent)


def _private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)


def _sync(path: Path) -> None:
    with suppress(PermissionError):  # A folder can be writable without being readable.
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
