import bz2
import gzip
import io
import lzma

import pytest

from tailsess.sources.compressed import DAMAGE, decompressing, open_log, zstd

TEXT = b"".join(b"line %d\n" % n for n in range(2000))
PACKERS = [gzip.compress, bz2.compress, lzma.compress, zstd.compress]


@pytest.mark.parametrize("pack", [bytes, *PACKERS])
def test_kind_is_told_by_contents_and_members_are_joined(tmp_path, pack):
    path = tmp_path / "misnamed.txt"
    path.write_bytes(pack(TEXT) + pack(TEXT))
    with open_log(str(path)) as log:
        assert log.read() == TEXT * 2
    assert decompressing(io.BytesIO(pack(b""))).read() == b""


@pytest.mark.parametrize("pack", PACKERS)
@pytest.mark.parametrize("spoil", [lambda b: b[:-20], lambda b: b[:12] + b"\xff" * 60 + b[72:]])
def test_damage_raises_what_is_declared(pack, spoil):
    with pytest.raises(DAMAGE):
        decompressing(io.BytesIO(spoil(pack(TEXT)))).read()


def test_text_that_starts_like_bzip2_is_text():
    assert decompressing(io.BytesIO(b"BZh9 is a host\n")).read() == b"BZh9 is a host\n"
