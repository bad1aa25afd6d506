"""One request, spelt in each format as its maker documents it. The tests of the formats use these too."""

import json
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import quote

from benchmarks.traffic import Hit, caddy, clf_time, combined

HOST = "www.example.com"
NGINX_STRING = (
    '$remote_addr|$time_iso8601|$host|$request|$status|$body_bytes_sent|"$http_referer"|"$http_user_agent"'
)
APACHE_STRING = r"%v %a %{%Y-%m-%d %T}t.%{msec_frac}t %m %U%q %>s %B \"%{Referer}i\" \"%{User-Agent}i\""
PATTERN = r'^(?P<ip>\S+) - - \[(?P<time>[^]]+)\] "(?P<request>[^"]*)" (?P<status>\d+) (?P<bytes>\d+)'


class Dialect(NamedTuple):
    spell: Callable[[Hit, int], str]
    """A line without its newline. The number decides the status and the size."""
    header: str = ""
    format: str = "auto"
    goaccess: str | None = None
    """What GoAccess calls the format, if it knows it."""


def status(n: int) -> int:
    return 404 if n % 41 == 0 else 200


def size(n: int) -> int:
    return n % 60_000


def _iso(hit: Hit, precision: str = "seconds") -> str:
    return datetime.fromtimestamp(hit.time, UTC).isoformat(timespec=precision).removesuffix("+00:00")


def _json(**members: object) -> str:
    return json.dumps(members, separators=(",", ":"))


def _combined(hit: Hit, n: int) -> str:
    return combined(hit, n)[:-1]


def _forwarded(hit: Hit, n: int) -> str:
    return f'{_combined(hit._replace(ip="10.0.0.5"), n)} "{hit.ip}"'


def _haproxy(hit: Hit, n: int) -> str:
    stamp = clf_time(int(hit.time))[:20] + _iso(hit, "milliseconds")[-4:]
    return (
        f"{hit.ip}:{1024 + n % 60_000} [{stamp}] www~ app/app1 0/0/1/{n % 90}/{n % 97} {status(n)} {size(n)} "
        f'- - ---- 9/9/1/1/0 0/0 "GET {hit.path} HTTP/1.1"'
    )


def _envoy(hit: Hit, n: int, details: str = "") -> str:
    return (
        f'[{_iso(hit, "milliseconds")}Z] "GET {hit.path} HTTP/2" {status(n)} - {details}0 {size(n)} 12 11 '
        f'"{hit.ip}" "{hit.agent}" "{n:08x}-cf5c-432b-8c7e-98aeb7988cd2" "{HOST}" "10.0.2.1:80"'
    )


def _istio(hit: Hit, n: int) -> str:
    route = "inbound|80|| 127.0.0.6:41854 10.0.2.1:80 10.0.3.9:37652 - default"
    return _envoy(hit, n, 'via_upstream - "-" ') + " " + route


def _elb(hit: Hit, n: int) -> str:
    return (
        f"{_iso(hit, 'microseconds')}Z app/shop/0123456789abcdef {hit.ip}:{1024 + n % 60_000} 10.0.0.1:80 "
        f"0.001 0.020 0.000 {status(n)} {status(n)} 120 {size(n)} "
        f'"GET https://{HOST}:443{hit.path} HTTP/1.1" "{hit.agent}" ECDHE-RSA-AES128-GCM-SHA256 TLSv1.2'
    )


def _alb(hit: Hit, n: int) -> str:
    return (
        f"https {_elb(hit, n)} arn:aws:elasticloadbalancing:eu-west-1:000000000000:targetgroup/shop/0123 "
        f'"Root=1-00000000-{n:024x}" "{HOST}" "session-reused" 0 {_iso(hit, "microseconds")}Z "forward" '
        f'"-" "-" "10.0.0.1:80" "{status(n)}" "-" "-"'
    )


def _s3(hit: Hit, n: int) -> str:
    return (
        f"{'5e' * 32} shop [{clf_time(int(hit.time))}] {hit.ip} - {n:016X} WEBSITE.GET.OBJECT {hit.path[1:]} "
        f'"GET {hit.path} HTTP/1.1" {status(n)} - {size(n)} {size(n)} 20 19 "{hit.referrer}" "{hit.agent}" '
        f"- {'Ab+c' * 19} - - - {HOST} - - -"
    )


def _iis(hit: Hit, n: int) -> str:
    return (
        f"{_iso(hit).replace('T', ' ')} 10.0.0.1 GET {hit.path} - 443 - {hit.ip} "
        f"{hit.agent.replace(' ', '+')} {hit.referrer} {status(n)} 0 0 {size(n)} 15"
    )


def _cloudfront(hit: Hit, n: int) -> str:
    agent = quote(hit.agent, safe="/();:,+")
    cells = (
        *_iso(hit).split("T"), "FRA1", size(n), hit.ip, "GET", "d1.cloudfront.example", hit.path, status(n),
        hit.referrer, agent, "-", "-", "Hit", f"{n:056}", HOST, "https", 120, 0.001, "-", "TLSv1.3",
        "TLS_AES_128_GCM_SHA256", "Hit", "HTTP/2.0", "-", "-", 1024 + n % 60_000, 0.001, "Hit", "text/html",
        size(n), "-", "-",
    )  # fmt: skip
    return "\t".join(map(str, cells))


def _traefik(hit: Hit, n: int) -> str:
    return _json(
        ClientAddr=f"{hit.ip}:{1024 + n % 60_000}", ClientHost=hit.ip, ClientUsername="-",
        DownstreamContentSize=size(n), DownstreamStatus=status(n), Duration=n, OriginStatus=status(n),
        RequestHost=HOST, RequestMethod="GET", RequestPath=hit.path, RequestProtocol="HTTP/2.0",
        RouterName="shop@docker", StartUTC=_iso(hit, "microseconds") + "000Z", level="info", msg="",
        **{"request_User-Agent": hit.agent}, time=_iso(hit) + "Z",
    )  # fmt: skip


def _cloudflare(hit: Hit, n: int) -> str:
    return _json(
        ClientIP=hit.ip, ClientRequestHost=HOST, ClientRequestMethod="GET", ClientRequestURI=hit.path,
        ClientRequestUserAgent=hit.agent, EdgeEndTimestamp=int(hit.time * 1e9) + 10**9,
        EdgeResponseBytes=size(n), EdgeResponseStatus=status(n), EdgeStartTimestamp=int(hit.time * 1e9),
        RayID=f"{n:016x}",
    )  # fmt: skip


def _envoy_json(hit: Hit, n: int) -> str:
    return _json(
        start_time=_iso(hit, "milliseconds") + "Z", method="GET", path=hit.path, protocol="HTTP/2",
        response_code=status(n), response_flags="-", bytes_received=0, bytes_sent=size(n), duration=12,
        x_forwarded_for=hit.ip, user_agent=hit.agent, authority=HOST, upstream_host="10.0.2.1:80",
        downstream_remote_address="10.0.3.9:37652", route_name=None,
    )  # fmt: skip


def _nginx_json(hit: Hit, n: int) -> str:
    return _json(
        time_local=clf_time(int(hit.time)), remote_addr=hit.ip, remote_user="", host=HOST,
        request=f"GET {hit.path} HTTP/1.1", status=str(status(n)), body_bytes_sent=str(size(n)),
        request_time="0.004", http_referer=hit.referrer, http_user_agent=hit.agent,
    )  # fmt: skip


def _events(hit: Hit, n: int, separator: str, quote: str) -> str:
    cells = (int(hit.time * 1000), hit.ip, quote + hit.agent + quote, hit.path, status(n), size(n))
    return separator.join(map(str, cells))


def _nginx_string(hit: Hit, n: int) -> str:
    return (
        f"{hit.ip}|{_iso(hit)}+00:00|{HOST}|GET {hit.path} HTTP/1.1|{status(n)}|{size(n)}|"
        f'"{hit.referrer}"|"{hit.agent}"'
    )


def _apache_string(hit: Hit, n: int) -> str:
    stamp = _iso(hit, "milliseconds").replace("T", " ")
    return f'{HOST} {hit.ip} {stamp} GET {hit.path} {status(n)} {size(n)} "{hit.referrer}" "{hit.agent}"'


def _docker(hit: Hit, n: int) -> str:
    return _json(log=combined(hit, n), stream="stdout", time=_iso(hit, "microseconds") + "000Z")


DIALECTS = {
    "combined": Dialect(_combined, goaccess="COMBINED"),
    "common": Dialect(lambda hit, n: _combined(hit, n).rsplit(' "', 2)[0], goaccess="COMMON"),
    "vhost_combined": Dialect(lambda hit, n: f"{HOST}:443 {_combined(hit, n)}", goaccess="VCOMBINED"),
    "forwarded": Dialect(_forwarded, goaccess="COMBINED"),
    "haproxy": Dialect(_haproxy),
    "envoy": Dialect(_envoy),
    "istio": Dialect(_istio),
    "elb": Dialect(_elb),
    "alb": Dialect(_alb, goaccess="AWSALB"),
    "s3": Dialect(_s3, goaccess="AWSS3"),
    "w3c": Dialect(
        _iis,
        "#Fields: date time s-ip cs-method cs-uri-stem cs-uri-query s-port cs-username c-ip cs(User-Agent) "
        "cs(Referer) sc-status sc-substatus sc-win32-status sc-bytes time-taken\n",
        goaccess="W3C",
    ),
    "cloudfront": Dialect(
        _cloudfront,
        "#Version: 1.0\n#Fields: date time x-edge-location sc-bytes c-ip cs-method cs(Host) cs-uri-stem "
        "sc-status cs(Referer) cs(User-Agent) cs-uri-query cs(Cookie) x-edge-result-type x-edge-request-id "
        "x-host-header cs-protocol cs-bytes time-taken x-forwarded-for ssl-protocol ssl-cipher "
        "x-edge-response-result-type cs-protocol-version fle-status fle-encrypted-fields c-port "
        "time-to-first-byte x-edge-detailed-result-type sc-content-type sc-content-len sc-range-start "
        "sc-range-end\n",
        goaccess="CLOUDFRONT",
    ),
    "csv": Dialect(
        lambda hit, n: _events(hit, n, ",", '"'), "timestamp,client,user_agent,url,status,bytes\n"
    ),
    "tsv": Dialect(lambda hit, n: _events(hit, n, "\t", ""), "time\thost\tagent\tpath\tresponse\tbytes\n"),
    "nginx string": Dialect(_nginx_string, format=NGINX_STRING),
    "Apache string": Dialect(_apache_string, format=APACHE_STRING),
    "regex": Dialect(_combined, format=PATTERN),
    "caddy": Dialect(lambda hit, n: caddy(hit, n)[:-1], goaccess="CADDY"),
    "traefik_json": Dialect(_traefik),
    "cloudflare": Dialect(_cloudflare),
    "envoy_json": Dialect(_envoy_json),
    "json": Dialect(_nginx_json),
    "Docker": Dialect(_docker),
    "CRI": Dialect(lambda hit, n: f"{_iso(hit, 'microseconds')}000Z stdout F {_combined(hit, n)}"),
    "syslog": Dialect(lambda hit, n: f"May 28 {_iso(hit)[11:]} web1 nginx[812]: {_combined(hit, n)}"),
    "Compose": Dialect(lambda hit, n: f"web-1  | {_combined(hit, n)}"),
}
