import pytest

from tailsess.errors import TailsessError, UsageError
from tailsess.store.folder import held, keep_refused, locate, remember


@pytest.fixture
def start(tmp_path):
    def start(*outputs, listen=None):
        folder = locate(None, outputs, listen, {"XDG_STATE_HOME": str(tmp_path)})
        with held(folder):
            remember(folder, [*outputs, *filter(None, [listen])])
        return folder

    return start


def test_the_flag_wins_then_systemd_and_stdout_alone_keeps_nothing(tmp_path):
    systemd = {"STATE_DIRECTORY": "/var/lib/one:/var/lib/two"}
    assert locate(str(tmp_path), [], None, systemd) == tmp_path
    assert str(locate(None, ["/out"], None, systemd)) == "/var/lib/one"
    assert locate(None, [], None, systemd) is None


def test_a_folder_is_found_by_any_destination_it_has_served(start):
    first = start("/a")
    assert start("/b", "/a") == start("/b", listen=":1") == start(listen=":1") == start("/a") == first
    assert start("/c") != first
    assert first.stat().st_mode & 0o777 == first.parent.stat().st_mode & 0o777 == 0o700


def test_destinations_with_separate_states_are_not_guessed_between(start):
    start("/a"), start("/b")
    with pytest.raises(UsageError, match="--state-dir"):
        start("/a", "/b")


def test_a_second_daemon_is_refused(tmp_path):
    with held(tmp_path), pytest.raises(TailsessError, match="already running"), held(tmp_path):
        pass


def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(TailsessError, match="Cannot keep state in"), held(tmp_path / "file" / "state"):
        pass


def test_refused_records_start_on_a_line_of_their_own(tmp_path):
    path = keep_refused(tmp_path, "https://example.net/in", b'{"a":1}\n{"to')
    keep_refused(tmp_path, "https://example.net/in", b'{"b":2}\n')
    assert path.read_bytes() == b'{"a":1}\n{"to\n{"b":2}\n'
    assert path.stat().st_mode & 0o777 == 0o600
