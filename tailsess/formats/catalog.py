"""The formats that are known by name, and how each is put together."""

from dataclasses import replace

from tailsess.errors import UsageError
from tailsess.formats import ncsa
from tailsess.formats.dates import Calendar
from tailsess.formats.escapes import without_percents, without_pluses
from tailsess.formats.format_strings import Template, date_order, is_format_string, parse_format_string
from tailsess.formats.headers import Header
from tailsess.formats.json_lines import JsonReader
from tailsess.formats.layout import Layout
from tailsess.formats.names import MAPPABLE
from tailsess.formats.pattern import Pattern, PatternReader, is_pattern
from tailsess.formats.plan import Plan
from tailsess.formats.reader import Reader
from tailsess.formats.rows import Format
from tailsess.formats.steps import simplified, template_reader
from tailsess.formats.table import WHITE_SPACE, TableReader

_LOAD_BALANCER = (
    "$time $elb $client_ip:$client_port $target $request_processing_time $target_processing_time "
    '$response_processing_time $status $target_status_code $received_bytes $bytes_sent "$request" '
    '"$user_agent" $ssl_cipher $ssl_protocol'
)
_ENVOY_END = (
    '$bytes_received $bytes_sent $duration $upstream_service_time "$x_forwarded_for" "$user_agent" '
    '"$request_id" "$authority" "$upstream_host"'
)
TEMPLATES = {
    "haproxy": (
        "$client_ip:$client_port [$time] $frontend $backend/$server $timers $status $bytes_sent "
        '$request_cookie $response_cookie $termination_state $connections $queues $captured_headers"$request"'
    ),
    "envoy": '[$start_time] "$request" $response_code $response_flags ' + _ENVOY_END,
    "istio": (
        '[$start_time] "$request" $response_code $response_flags $response_code_details '
        f'$connection_termination_details "$upstream_transport_failure_reason" {_ENVOY_END} '
        "$upstream_cluster $upstream_local_address $downstream_local_address $client_ip:$client_port "
        "$requested_server_name $route_name"
    ),
    "alb": (
        f'$request_type {_LOAD_BALANCER} $target_group_arn "$trace_id" "$domain_name" "$chosen_cert_arn" '
        '$matched_rule_priority $request_creation_time "$actions_executed" "$redirect_url" "$error_reason"'
    ),
    "elb": _LOAD_BALANCER,
    "s3": (
        '$bucket_owner $bucket [$time] $remote_ip $requester $request_id $operation $key "$request" $status '
        '$error_code $bytes_sent $object_size $total_time $turn_around_time "$referer" "$user_agent" '
        "$version_id $host_id $signature_version $cipher_suite $authentication_type $host_header $tls_version"
    ),
}
"""Written as nginx would, in the order in which they are tried."""

_FAMILIES = {
    "combined": ("combined", "common", "vhost_combined", "vhost_common", "nginx", "apache", "traefik"),
    "json": ("json", "caddy", "cloudflare", "traefik_json", "envoy_json"),
    "w3c": ("w3c", "iis", "cloudfront"),
    "csv": ("csv", "tsv", "edgar"),
    **{name: (name,) for name in ("auto", *TEMPLATES)},
}


class Catalog:
    """The formats that one stream may be in, each made when it is first tried."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        options = plan.options
        self.asked = options.format.strip().lower()
        self.family = _family(options.format)
        if options.columns and self.family == "auto":
            self.family = "csv"
        self.takes_w3c = self.family in ("auto", "w3c")
        self.takes_tables = self.family in ("auto", "csv")
        self.candidates = {"auto": ("combined", "json", *TEMPLATES), "w3c": (), "csv": ()}.get(
            self.family, (self.family,)
        )
        """The formats that need no header, in the order in which they are tried."""
        self._given = parse_format_string(options.format) if self.family == "custom" else None
        order = options.date_order or (self._given and date_order(self._given))
        self.calendar = Calendar(options.timezone, order)
        self._made: dict[str, Format] = {}

    def named(self, name: str) -> Format:
        if name not in self._made:
            self._made[name] = Format(*self._make(name), self.plan, self.calendar)
        return self._made[name]

    def _make(self, name: str) -> tuple[Reader, Layout]:
        plan = self.plan
        if name == "combined":
            # Its reader fills fixed cells, so a mapping can add a name to one but not change its role.
            aliases = tuple(pair for pair in plan.options.field if pair[0] not in MAPPABLE)
            layout = Layout(plan._replace(options=replace(plan.options, field=aliases)), name, ncsa.COLUMNS)
            return ncsa.NcsaReader(layout), layout
        if name == "json":
            layout = Layout(plan, name, None)
            return JsonReader(layout, plan.all_fields), layout
        if name == "regex":
            pattern = Pattern(plan.options.format)
            layout = Layout(plan, name, pattern.names)
            return PatternReader(layout, pattern), layout
        template = self._given or _built_in(name)
        template = simplified(template)
        layout = Layout(plan, name, [variable.name for variable in template.variables])
        return template_reader(template, layout, guessed=self._given is None), layout

    def takes(self, header: Header) -> bool:
        if columns := self.plan.options.columns:
            return header.columns == columns
        return self.takes_tables if header.separator else self.takes_w3c

    def table(self, header: Header) -> Format:
        family = "edgar" if self.asked == "edgar" else header.family
        utc = not header.separator or (family == "edgar" and self.plan.options.timezone is None)
        decode_agent = {"w3c": without_pluses, "cloudfront": without_percents}.get(family)
        layout = Layout(self.plan, family, header.columns, utc=utc, decode_agent=decode_agent)
        reader = TableReader(layout, ord(header.separator) if header.separator else WHITE_SPACE)
        return Format(reader, layout, self.plan, self.calendar)


def _built_in(name: str) -> Template:
    return parse_format_string(TEMPLATES[name])._replace(escaped=name in ("alb", "elb"))


def _family(asked: str) -> str:
    if is_pattern(asked):
        return "regex"
    if is_format_string(asked):
        return "custom"
    for family, names in _FAMILIES.items():
        if asked.strip().lower() in names:
            return family
    known = ", ".join(sorted(name for names in _FAMILIES.values() for name in names))
    raise UsageError(
        f"--format {asked!r} is not an nginx or Apache format string (in a shell, put one in single quotes), "
        f"a regular expression with named groups, or one of {known}."
    )
