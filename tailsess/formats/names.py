"""What formats call the fields that have a role."""

from functools import cache

from tailsess.formats import reader as role

STANDARD = {
    "ip": role.PEER,
    "agent": role.AGENT,
    "host": role.HOST,
    "method": role.METHOD,
    "url": role.URL,
    "path": role.PATH,
    "query": role.QUERY,
    "protocol": role.PROTOCOL,
    "status": role.STATUS,
    "bytes": role.SIZE,
    "referrer": role.REFERRER,
    "user": role.USER,
}
"""The names that mean the same in every format."""

MAPPABLE = STANDARD | {
    "time": role.TIME,
    "date": role.DATE,
    "forwarded": role.FORWARDED,
    "request": role.REQUEST,
}

# Where a line has several, the earliest here wins. Case and punctuation do not count, but for the dot
# that leads into a JSON object.
_USUAL = {
    role.TIME: """msec time_iso8601 time_local EdgeStartTimestamp StartUTC start_time StartLocal timestamp
        ts datetime event_time event_timestamp time time_utc timestamp_utc timestamp_ms time_ms epoch
        unix_time occurred_at created_at EdgeEndTimestamp""",
    role.DATE: "date day event_date",
    role.PEER: """ip request.client_ip request.remote_ip request.remote_addr remote_addr c-ip client_ip
        ClientHost remote_ip ip_address ip_addr client_addr client_address remote_address
        downstream_remote_address remote_host source_ip src_ip user_ip visitor_ip client.ip source.ip
        httpRequest.remoteIp client remote""",
    role.FORWARDED: """http_x_forwarded_for x_forwarded_for request.headers.X-Forwarded-For
        cs(X-Forwarded-For) request_X-Forwarded-For proxy_add_x_forwarded_for forwarded_for x_forward_for
        xff http_forwarded forwarded http_cf_connecting_ip http_x_real_ip x_real_ip""",
    role.AGENT: """agent http_user_agent user_agent request.headers.User-Agent cs(User-Agent)
        ClientRequestUserAgent request_User-Agent user_agent.original httpRequest.userAgent ua""",
    role.HOST: """x-host-header http_host request.host cs-host ClientRequestHost RequestHost authority vhost
        host_header host cs(Host) server_name virtual_host domain url.domain""",
    role.REQUEST: "request request_line",
    role.METHOD: """method request_method request.method cs-method ClientRequestMethod http_method
        http.request.method httpRequest.requestMethod""",
    role.URL: """request_uri url request.uri cs-uri ClientRequestURI RequestPath request_url request.url
        page_url url.original httpRequest.requestUrl""",
    role.PATH: "path uri cs-uri-stem ClientRequestPath document_uri request.path url.path page_path page",
    role.QUERY: "query_string args cs-uri-query request_query url.query query",
    role.PROTOCOL: """server_protocol request.proto cs-version cs-protocol-version ClientRequestProtocol
        RequestProtocol protocol proto""",
    role.STATUS: """status sc-status EdgeResponseStatus DownstreamStatus response_code status_code
        http_status response_status response.status http.response.status_code httpRequest.status code
        response""",
    role.SIZE: """bytes body_bytes_sent bytes_sent sc-bytes EdgeResponseBytes DownstreamContentSize
        response_size response_bytes http.response.body.bytes httpRequest.responseSize size""",
    role.REFERRER: """referrer referer http_referer http_referrer request.headers.Referer cs(Referer)
        cs(Referrer) ClientRequestReferer request_Referer http.request.referrer httpRequest.referer""",
    role.USER: "user remote_user cs-username ClientUsername username user_id",
}

GUESSED = frozenset(("code", "day", "page", "query", "response", "size", "userid", "username"))
"""Names that often mean something else, so a record keeps them beside the standard field."""


def fold(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def fold_path(path: str) -> str:
    return ".".join(map(fold, path.split(".")))


@cache
def usual_roles() -> dict[str, tuple[int, int]]:
    """The role and rank of each folded name."""
    punctuation = str.maketrans("", "", "_-()")
    return {
        name: (cell, rank)
        for cell, names in _USUAL.items()
        for rank, name in enumerate(names.lower().translate(punctuation).split(), 1)
    }
