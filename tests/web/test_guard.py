import pytest
from aiohttp.test_utils import make_mocked_request

from tailsess.config.load import load_settings
from tailsess.config.serving import split_address
from tailsess.errors import UsageError
from tailsess.web.guard import Guard
from tailsess.web.replies import Refusal


def status(guard, **headers):
    request = make_mocked_request("GET", "/metrics", {"Host": "stats.example", **headers})
    try:
        guard.check_site(request)
        guard.check_reader(request)
    except Refusal as refusal:
        return refusal.status
    return 200


@pytest.mark.parametrize("bound_to", ["127.0.0.1", "0.0.0.0", "::"])
def test_a_token_is_needed_wherever_it_is_set_and_allows_any_host(bound_to):
    guard = Guard("sesame", bound_to, bound_to)
    assert status(guard, Authorization="Bearer sesame") == status(guard, Authorization="bearer sesame") == 200
    for wrong in "", "Bearer", "Bearer sesam", "Bearer sésame", "Basic sesame":
        assert status(guard, Authorization=wrong) == 401
    assert status(guard, Authorization="Bearer sesame", Origin="https://other.example") == 403


def test_off_loopback_nothing_is_read_without_a_token():
    guard = Guard(None, "0.0.0.0", "0.0.0.0")
    assert status(guard, Host="localhost") == status(guard, Authorization="Bearer ") == 401


def test_on_loopback_the_listening_name_is_local_too():
    assert status(Guard(None, "127.0.1.1", "stats.example")) == 200
    assert status(Guard(None, "::1", "::1"), Host="[::1]:9001") == 200


@pytest.mark.parametrize(
    ("address", "host"),
    [("9001", "127.0.0.1"), (":9001", "0.0.0.0"), ("[::1]:9001", "::1"), ("localhost:9001", "localhost")],
)
def test_addresses(address, host):
    assert split_address(address) == (host, 9001)


@pytest.mark.parametrize("address", ["localhost", "::1:9001", "a:99999", "http://a:1"])
def test_bad_addresses(address):
    with pytest.raises(UsageError, match="HOST:PORT"):
        load_settings({"listen": address}, {})
