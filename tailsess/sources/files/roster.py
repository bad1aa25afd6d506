"""Which file holds which log."""

import os
from contextlib import ExitStack, suppress
from stat import S_ISREG

from tailsess.sources.files.contents import NotYet
from tailsess.sources.files.file import Descriptors, File, Key
from tailsess.sources.files.finder import Sighting, whereabouts
from tailsess.sources.files.identity import Candidate, Match, Relation
from tailsess.sources.files.ledger import Ledger
from tailsess.sources.files.names import family, looks_packed
from tailsess.sources.files.position import ALL_OF_IT, Place, Position
from tailsess.sources.files.reader import Displaced, Reader
from tailsess.sources.files.troubles import Troubles

PATIENCE = 2.0
"""Seconds for a log that has become shorter to grow back, as while it is copied into place."""
EFFORT_WAITING = 16 << 20
EFFORT_IN_PASSING = 1 << 20


class Roster:
    """Each file is being read, repeats a known log, is blank, or waits to be looked into."""

    def __init__(self, ledger: Ledger, descriptors: Descriptors, *, from_end: bool) -> None:
        self.files: dict[Key, File] = {}
        self.readers: dict[File, Reader] = {}
        self.due: dict[Reader, None] = {}
        """Readers that may have something to read."""
        self.unknown: dict[File, float | None] = {}
        """Files to look into, each with the time of the first look."""
        self.orphans = {known: None for known in ledger.positions.values() if known.active}
        """Streams that the core knows and no file is known to hold."""
        self.troubles = Troubles()
        self.starting = True
        self._ledger = ledger
        self._descriptors = descriptors
        self._from_end = from_end
        self._holders: dict[Position, Reader] = {}
        self._repeats: dict[File, Position] = {}
        self._repeated_by: dict[Position, set[File]] = {}
        self._found_at_first_start: set[File] = set()
        self._families = {family(os.fsdecode(known.path)) for known in ledger.positions.values()}

    def update(self, sightings: list[Sighting]) -> None:
        seen: dict[Key, tuple[Sighting, os.stat_result]] = {}
        for sighting in sightings:
            try:
                status = os.stat(sighting.path)
            except OSError as error:
                self.troubles.cannot_reach(sighting.path, error)
                continue
            key = (status.st_dev, status.st_ino)
            if S_ISREG(status.st_mode) and (key not in seen or sighting.named > seen[key][0].named):
                seen[key] = sighting, status
        for key, (sighting, status) in seen.items():
            file = self.files.get(key) or self._add(sighting, status)
            in_doubt = not file.is_open and (sighting.rotated or sighting.path != file.path)
            file.sighting, file.listed = sighting, True
            if file.observe(status):
                if in_doubt and file in self.readers:  # Only a descriptor keeps an inode from being reused.
                    self.displace(self.readers[file])
                self.note_change(file)
        for key in self.files.keys() - seen.keys():
            self._note_unlisted(self.files[key])

    def note_change(self, file: File) -> None:
        if reader := self.readers.get(file):
            self.due[reader] = None
            self._note_place(reader)
        else:
            file.forget_contents()
            self.unknown.setdefault(file)

    def look_into_unknown(self, now: float) -> None:
        """Those that are left in `unknown` need more time."""
        known_before = len(self._ledger.positions)
        for reader in list(self.due):  # A truncated log is looked into ahead of what may be its copy.
            try:
                reader.check()
            except (Displaced, OSError):
                self.displace(reader)
            self._descriptors.trim()
        inodes = {known.inode for known in self.orphans}
        for file in [file for file in self.unknown if file.status.st_ino in inodes]:
            self._reclaim(file)
            self._descriptors.trim()
        tried: set[File] = set()
        decompressing = False
        while waiting := [file for file in self.unknown if file not in tried]:
            for file in sorted(waiting, key=_originals_first):
                tried.add(file)
                if not (decompressing and looks_packed(file.path)):
                    decompressing |= not self._try(file, now) and looks_packed(file.path)
                    self._descriptors.trim()
        if not self.unknown:
            self.starting = False
            self._ledger.make_room(len(self._ledger.positions) - known_before)

    def search(self, orphan: Position) -> None:
        """Look for its log under names that no pattern leads to."""
        for path in whereabouts(os.fsdecode(orphan.path), orphan.inode):
            with suppress(OSError), ExitStack() as cleanup:
                sighting = Sighting(path, orphan.pattern, named=False, rotated=True)
                file = File(sighting, os.stat(path), self._descriptors)
                if file.key in self.files:
                    continue
                cleanup.callback(file.close)
                candidate = Candidate(file, effort=ALL_OF_IT.offset, patient=False)
                alike = not candidate.is_blank and orphan in self._ledger.alike(candidate.head)
                match = candidate.match([orphan], {}, self.is_present) if alike else None
                if match and match.relation is Relation.CONTINUES:
                    cleanup.pop_all()
                    self.files[file.key], file.listed = file, False
                    self._seat(candidate, orphan)
                    return

    def is_present(self, position: Position) -> bool:
        return position in self._holders or position in self._repeated_by

    def displace(self, reader: Reader) -> None:
        self._unseat(reader)
        self.note_change(reader.file)
        if reader.position.active:
            self.orphans[reader.position] = None

    def release(self, file: File) -> None:
        """Close it, and end any stream. If it is still listed, it is looked into again when it changes."""
        if reader := self.readers.get(file):
            reader.position.active, reader.position.trail = False, []
            self._unseat(reader)
            self._set_aside(file, reader.position)
            self._ledger.touch(reader.position)
        file.close()
        if not file.listed:
            self._drop(file)

    def give_up(self, orphan: Position) -> None:
        del self.orphans[orphan]
        orphan.active = False
        self._ledger.touch(orphan)

    def _add(self, sighting: Sighting, status: os.stat_result) -> File:
        file = File(sighting, status, self._descriptors)
        self.files[file.key] = file
        is_fresh = self.starting and sighting.pattern in self._ledger.fresh_patterns
        if is_fresh and family(sighting.path) not in self._families:
            self._found_at_first_start.add(file)
        return file

    def _note_unlisted(self, file: File) -> None:
        file.listed = False
        try:
            if not file.is_open:
                self._drop(file)
            elif file.observe():
                self.note_change(file)
        except OSError:
            self._drop(file)

    def _note_place(self, reader: Reader) -> None:
        file, position = reader.file, reader.position
        place = (os.fsencode(file.path), file.status.st_ino, file.sighting.pattern)
        if place != (position.path, position.inode, position.pattern):
            position.path, position.inode, position.pattern = place
            self._ledger.touch(position)

    def _drop(self, file: File) -> None:
        if reader := self.readers.get(file):
            self.displace(reader)
        self._stop_repeating(file)
        self.unknown.pop(file, None)
        self.troubles.clear(file)
        self._found_at_first_start.discard(file)
        del self.files[file.key]
        file.close()

    def _reclaim(self, file: File) -> None:
        """A log goes first to the file that had it before, lest another that starts alike take it."""
        with suppress(OSError, NotYet):
            candidate = Candidate(file, effort=0, patient=False)
            match = None if candidate.is_blank else self._match(candidate)
            if (
                not match
                or match.relation is not Relation.CONTINUES
                or match.position.inode != file.status.st_ino
            ):
                return
            # With more in it, a rotated file may be a copy that was given a reused inode.
            if not (file.sighting.rotated and candidate.contents.read(match.position.place.offset, 1)):
                self._stop_repeating(file)
                self._seat(candidate, match.position)
                del self.unknown[file]

    def _try(self, file: File, now: float) -> bool:
        if (first_look := self.unknown[file]) is None:
            first_look = self.unknown[file] = now
        effort = EFFORT_WAITING if self.starting or self.orphans else EFFORT_IN_PASSING
        try:
            self._identify(Candidate(file, effort=effort, patient=now < first_look + PATIENCE))
        except NotYet:
            return False
        except OSError as error:
            file.close()
            if file.sighting.named or file not in self._found_at_first_start:
                self.troubles.cannot_read(file, error, now)
        else:
            self.troubles.clear(file)
            self._found_at_first_start.discard(file)
        self.unknown.pop(file, None)
        return True

    def _identify(self, candidate: Candidate) -> None:
        file = candidate.file
        self._stop_repeating(file)
        if candidate.is_blank:
            return  # It stays open, as its writer may yet fill it after it is deleted.
        match = self._match(candidate)
        if match and match.position.history and file.sighting.named and not self._from_end:
            match = self._forget_history(match.position)
        if match is None or match.relation is Relation.DIVERGES:
            self._begin(candidate, match.place if match else Place())
        elif match.relation is Relation.CONTINUES:
            self._seat(candidate, match.position)
        else:
            self._set_aside(file, match.position)

    def _match(self, candidate: Candidate) -> Match | None:
        while True:
            try:
                return candidate.match(self._ledger.alike(candidate.head), self._holders, self.is_present)
            except Displaced as displaced:
                self.displace(displaced.reader)

    def _forget_history(self, position: Position) -> Match | None:
        """A rotated file that was passed over is now asked for by name."""
        if position in self._holders:
            self.displace(self._holders[position])
        for file in list(self._repeated_by.get(position, ())):
            self._stop_repeating(file)
            self.note_change(file)
        self.orphans.pop(position, None)
        self._ledger.forget(position)
        return None

    def _begin(self, candidate: Candidate, place: Place) -> None:
        file = candidate.file
        skipped = file in self._found_at_first_start and (self._from_end or not file.sighting.named)
        place = candidate.end() if skipped else place
        position = self._ledger.add(file.sighting.pattern, file.path, file.status.st_ino, candidate.head)
        position.place, position.history = place, skipped and not file.sighting.named
        if skipped and file.sighting.rotated:
            self._set_aside(file, position)
        else:
            self._seat(candidate, position)

    def _seat(self, candidate: Candidate, position: Position) -> None:
        file = candidate.file
        if former := self._holders.get(position):
            self.displace(former)
        position.head, position.rest = candidate.head, None
        self.readers[file] = self._holders[position] = Reader(file, position, backlog=self.starting)
        self.orphans.pop(position, None)
        self._ledger.mark_present(position)
        self._ledger.touch(position)
        self.note_change(file)

    def _unseat(self, reader: Reader) -> None:
        del self.readers[reader.file], self._holders[reader.position]
        self.due.pop(reader, None)
        for file in reader.copies:
            self.note_change(file)
        if not self.is_present(reader.position):
            self._ledger.mark_absent(reader.position)

    def _set_aside(self, file: File, position: Position) -> None:
        if holder := self._holders.get(position):
            holder.copies.add(file)
        elif position.rest != file.signature:
            position.rest = file.signature
            self._ledger.touch(position)
        self._repeats[file] = position
        self._repeated_by.setdefault(position, set()).add(file)
        self._ledger.mark_present(position)
        if file.sighting.rotated and (self.starting or looks_packed(file.path)):
            file.close()

    def _stop_repeating(self, file: File) -> None:
        if position := self._repeats.pop(file, None):
            if holder := self._holders.get(position):
                holder.copies.discard(file)
            self._repeated_by[position].remove(file)
            if not self._repeated_by[position]:
                del self._repeated_by[position]
            if not self.is_present(position):
                self._ledger.mark_absent(position)


def _originals_first(file: File) -> tuple[bool, bool, int]:
    return looks_packed(file.path), file.sighting.rotated, -file.status.st_size
