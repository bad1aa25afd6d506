import os
import subprocess
import sys
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tailsess.config.settings import Settings
from tailsess.errors import UsageError
from tailsess.sinks.setup import destinations, validate


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def problems(*output, **options):
    with pytest.raises(UsageError) as raised:
        validate(Settings(output=output, **options))
    return raised.value.problems


@pytest.mark.parametrize(
    ("text", "option", "kind", "encoding"),
    [
        ("-", None, "stdout", "json"),
        ("csv:-", None, "stdout", "csv"),
        ("out.CSV", None, "file", "csv"),
        ("out.csv", "edgar", "file", "edgar"),
        ("jsonl:out.csv", "edgar", "file", "json"),
        ("/dev/null", None, "pipe", "json"),
        ("edgar:tcp://[::1]:9", None, "tcp", "edgar"),
        ("unix://a.sock", "csv", "unix", "csv"),
        ("HTTP://127.0.0.1/a.csv", None, "http", "json"),
    ],
)
def test_kind_and_encoding(text, option, kind, encoding):
    [place] = destinations(Settings(output=(text,), output_format=option))
    assert (place.kind, place.encoding) == (kind, encoding)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("https://user:s3cret@127.0.0.1:9/in?token=s3cret", "https://127.0.0.1:9/in"),
        (
            "https://127.0.0.1/hook/s3cret0123456789abc#header=X-Key:s3cret&name=a",
            "https://127.0.0.1/hook/***#a",
        ),
        ("kafka://127.0.0.1:9/t?sasl.username=u&sasl.password=s3cret", "kafka://127.0.0.1:9/t"),
    ],
)
def test_a_name_has_no_credentials(text, name):
    assert destinations(Settings(output=(text,)))[0].name == name


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("ftp://u:s3cret@127.0.0.1/", "no kind of output"),
        ("tcp://127.0.0.1", "HOST:PORT"),
        ("tcp://127.0.0.1:99999", "bad host or port"),
        ("tcp://u:s3cret@127.0.0.1:9", "no user"),
        ("https://u:s3cret/x@127.0.0.1/", "bad host or port"),
        ("https://s3cret:12#x@127.0.0.1/", "bad host or port"),
        ("https:/u:s3cret@127.0.0.1/", "two slashes"),
        ("127.0.0.1:9000", "tcp://"),
        ("https://127.0.0.1/#s3cret", "takes only"),
        ("https://127.0.0.1/#header=s3cret", "NAME:VALUE"),
        ("tls://127.0.0.1:9?ca=none.pem", "none.pem"),
        ("tls://127.0.0.1:9?verify=no", "takes only"),
        ("kafka://u:s3cret@127.0.0.1:9/t", "kafka://HOST:PORT"),
        ("kafka://127.0.0.1:9/t?sasl.pasword=s3cret", "sasl.pasword"),
        ("csv:kafka://127.0.0.1:9/t", "only JSON"),
        ("out-%Q.jsonl", "%Q"),
        ("out.jsonl.gz", "plain text"),
        (".", "folder"),
        ("new/", "names no file"),
        ("unix:///" + "a" * 200, "too long"),
    ],
)
def test_a_bad_destination_is_explained_without_its_credentials(text, said):
    [problem] = problems(text)
    assert said in problem
    assert "s3cret" not in problem


def test_every_problem_is_told_at_once_and_nothing_is_created():
    assert len(problems("a/b.jsonl", "./a/b.jsonl", "udp://127.0.0.1", "edgar:c", emit=("begins",))) == 3
    assert not os.listdir()


@pytest.mark.parametrize(
    ("log", "output"),
    [
        ("access.log", "./access.log"),
        ("access.log", "soft"),
        ("access.log", "hard"),
        ("*.log", "new.log"),
        ("*.log", "new-%F.log"),
        ("2026.txt", "%Y.txt"),
    ],
)
def test_an_output_that_is_also_an_input_is_refused(tmp_path, log, output):
    (tmp_path / "access.log").touch()
    (tmp_path / "2026.txt").touch()
    os.symlink("access.log", "soft")
    os.link("access.log", "hard")
    assert "also the input" in problems(output, logs=(log,))[0]
    validate(Settings(output=("other.jsonl",), logs=(log,)))


@pytest.mark.parametrize(
    ("held", "output"),
    [("ip,date,time\n", "csv:out"), ("type,id,extra\n", "out"), ('{"type":1}\n', "edgar:out")],
)
def test_encodings_are_not_mixed_in_a_file(tmp_path, held, output):
    (tmp_path / "out").write_text(held)
    assert "name a new file" in problems(output)[0]


def test_plain_delivery_imports_no_event_loop():
    script = (
        "import sys; from tailsess.config.settings import Settings;"
        "from tailsess.sinks.direct import deliver;"
        "deliver(Settings(output=('-', 'a.csv')), [b'{}\\n']); sys.exit('asyncio' in sys.modules)"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", script], env=environment, check=False).returncode == 0


@given(
    st.sampled_from(["", "csv:", "file://", "unix://", "tcp://", "tls://", "udp://", "http://", "https://"]),
    st.lists(st.sampled_from([*"a1:/@[]?#%=&~. \\\0\né\udcff*", "::1", "ca=", "%00", "a" * 300]), max_size=8),
)
@settings(max_examples=400)
def test_any_text_is_a_destination_or_a_usage_error(start, parts):
    with suppress(UsageError):
        assert destinations(Settings(output=(start + "".join(parts),), logs=("*.log",)))[0].name.encode()
