import subprocess
import sys

import pytest
from mmdb_writer import MMDBWriter
from netaddr import IPSet

from tailsess.analytics.enrich_agent import describe_agent
from tailsess.errors import UsageError
from tests.visitors.tools import FIREFOX, line, replayed

WEBKIT = "Mozilla/5.0 ({}) AppleWebKit/537.36 (KHTML, like Gecko) {}"


@pytest.mark.parametrize(
    ("agent", "software"),
    [
        (FIREFOX, ("Firefox", "140", "Linux", "desktop")),
        (
            WEBKIT.format("Linux; Android 10; K", "Chrome/120.0.0.0 Mobile Safari/537.36"),
            ("Chrome Mobile", "120", "Android", "mobile"),
        ),
        (
            WEBKIT.format("Linux; Android 10; K", "Chrome/120.0.0.0 Safari/537.36"),
            ("Chrome", "120", "Android", "tablet"),
        ),
        (
            "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)",
            ("Googlebot", "2", None, "bot"),
        ),
        ("?" * 100_000, (None, None, None, None)),
    ],
    ids=range(5),
)
def test_agents(agent, software):
    assert describe_agent(agent) == software


def test_a_session_has_its_earliest_campaign():
    lines = [
        line("192.0.2.1", 0),
        line("192.0.2.1", 9, "/?utm_source=later&utm_term=x"),
        line("192.0.2.1", 5, "/?a=1&amp;UTM_Source=news+letter%21"),
    ]
    (session,) = replayed(lines, enrich="campaign")
    assert (session["utm_source"], session["utm_term"]) == ("news letter!", None)


def test_the_click_path_is_the_first_pages_by_time():
    visits = [(0, "/a?q"), (1, "/a.css"), (9, "/d"), (5, "/c"), (3, "/b"), (10, "/e")]
    (session,) = replayed([line("192.0.2.1", *visit) for visit in visits], enrich="path", max_click_path=3)
    assert (session["click_path"], session["pages"]) == (["/a", "/b", "/c"], 5)


def database(path, entries, version=6):
    writer = MMDBWriter(ip_version=version, ipv4_compatible=version == 6)
    for network, entry in entries.items():
        writer.insert_network(IPSet([network]), entry)
    writer.to_db_file(str(path))
    return str(path)


def test_places_come_from_whole_addresses_even_when_those_are_hidden(tmp_path):
    lyon = {"country": {"iso_code": "FR"}, "city": {"names": {"en": "Lyon"}}}
    cities = {"192.0.2.128/25": lyon, "2001:db8::/32": {"country_code": "SE"}}
    networks = {"192.0.2.0/24": {"autonomous_system_number": 64500, "autonomous_system_organization": "Net"}}
    files = [database(tmp_path / "city", cities), database(tmp_path / "asn", networks, 4)]
    lines = [line(client) for client in ("192.0.2.200", "192.0.2.1", "2001:db8::1", "a.example.net")]
    found = replayed(lines, geoip=files, anonymize="mask")
    assert [(one["country"], one["city"], one["asn"], one["as_org"]) for one in found] == [
        ("FR", "Lyon", 64500, "Net"),
        (None, None, 64500, "Net"),
        ("SE", None, None, None),
        (None, None, None, None),
    ]
    assert len(replayed(lines, geoip=files, ignore=["country = 'FR'"])) == 3


@pytest.mark.parametrize(
    ("contents", "complaint"), [(None, "Cannot read"), (b"", "not a MaxMind"), (b"text", "not a MaxMind")]
)
def test_a_bad_database_is_named(tmp_path, contents, complaint):
    if contents is not None:
        (tmp_path / "db").write_bytes(contents)
    with pytest.raises(UsageError, match=complaint):
        replayed([], geoip=[str(tmp_path / "db")])


def test_nothing_is_imported_when_nothing_is_asked_for():
    program = """
import sys
from tailsess.assemble import build_pipeline
from tailsess.config.settings import Settings
build_pipeline(Settings())
sys.exit(" ".join({"ua_parser", "maxminddb", "tailsess.analytics.privacy_names"} & set(sys.modules)) or 0)
"""
    subprocess.run([sys.executable, "-c", program], check=True)
