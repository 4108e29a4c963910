"""The main workloads, and the same questions on other spellings of their inputs."""

from dataclasses import replace

import inputs
from model import Agg, Equals, Workload

ISO = "%Y-%m-%dT%H:%M:%S%.fZ"
WRITE_ISO = "'%Y-%m-%dT%H:%M:%S.%gZ'"
AGENTS = """[
  'Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0',
  'curl/8.5.0',
  'Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) '
    || 'Chrome/126.0.0.0 Safari/537.36',
  'Debian APT-HTTP/1.3 (2.6.1)',
  'Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) Mobile/15E148']"""

ACCESS = inputs.synthetic(
    "access.ndjson",
    4_000_000,
    f"""
  strftime(make_timestamp(1736409600000000 + i * 900 + pick(i, 1, 2000000)), {WRITE_ISO}) AS ts,
  ip(floor(pow(1000000, unit(i, 2)))::BIGINT) AS client,
  ['GET','GET','GET','GET','GET','POST','POST','PUT','DELETE','HEAD'][1 + pick(i, 3, 10)] AS method,
  '/api/v2/items/' || floor(pow(20000, unit(i, 4)))::BIGINT AS path,
  [200,200,200,200,200,200,304,301,404,500][1 + pick(i, 5, 10)] AS status,
  pick(i, 6, 250000) AS bytes,
  round(unit(i, 7) * 900, 3) AS latency_ms,
  CASE WHEN pick(i, 8, 3) = 0 THEN 'https://example.org/search?q=' || pick(i, 9, 99999) END
    AS referrer,
  {AGENTS}[1 + pick(i, 10, 5)] AS agent,
  'edge-' || pick(i, 11, 24) AS host""",
    {"ts": ISO, "status": "int", "bytes": "int", "latency_ms": "float"}
    | dict.fromkeys(("client", "method", "path", "host"), "str"),
)

# The event of the Yahoo Streaming Benchmark, with the campaign already joined in.
ADS = inputs.synthetic(
    "ads.ndjson",
    4_000_000,
    """
  md5('u' || pick(i, 1, 100000))::UUID AS user_id,
  md5('p' || pick(i, 2, 100000))::UUID AS page_id,
  md5('a' || pick(i, 3, 1000))::UUID AS ad_id,
  md5('c' || pick(i, 3, 1000) // 10)::UUID AS campaign_id,
  ['banner','modal','sponsored-search','mail','mobile'][1 + pick(i, 4, 5)] AS ad_type,
  ['view','click','purchase'][1 + pick(i, 5, 3)] AS event_type,
  1736409600000 + i // 10 + pick(i, 6, 50) AS event_time,
  '1.2.3.4' AS ip_address""",
    {"campaign_id": "str", "event_type": "str", "event_time": "ms"},
)

METRICS = inputs.synthetic(
    "metrics.ndjson",
    12_000_000,
    """
  1736409600000 + i // 20 AS t,
  'dev-' || pick(i, 1, 2000) AS device,
  round(unit(i, 2) * 100, 2) AS value""",
    {"t": "ms", "device": "str", "value": "float"},
)

# Nested, with arrays of varying length, escapes, non-ASCII text and members that come and go.
AUDIT = inputs.synthetic(
    "audit.ndjson",
    1_000_000,
    f"""
  md5('e' || i)::UUID AS id,
  'audit.example.org/v1' AS api,
  {{'name': 'svc-' || pick(i, 1, 400), 'uid': md5('u' || pick(i, 1, 400)),
    'groups': list_transform(range(1 + pick(i, 2, 4)), g -> 'team:' || pick(i + g, 3, 50))}}
    AS actor,
  {{'verb': ['get','list','watch','create','patch','delete'][1 + pick(i, 4, 6)],
    'uri': '/apis/apps/v1/namespaces/ns-' || pick(i, 5, 60) || '/deployments?limit=500&rv=' || i,
    'agent': {AGENTS}[1 + pick(i, 6, 5)],
    'hops': list_transform(range(1 + pick(i, 7, 3)),
      h -> {{'ip': ip(pick(i + h, 8, 9999)), 'port': 1024 + pick(i + h, 9, 60000)}})}} AS request,
  CASE pick(i, 10, 4)
    WHEN 0 THEN json_object('reason', 'quota "compute" exceeded', 'retry', true)
    WHEN 1 THEN json_object('trace', md5('t' || i), 'sampled', false, 'depth', pick(i, 11, 9))
    ELSE json_object() END AS notes,
  'allowed by binding "reader-' || pick(i, 12, 90) || '" für Zoë' || chr(10)
    || repeat('checked role and scope; ', 1 + pick(i, 13, 14)) AS message,
  {{'namespace': 'ns-' || pick(i, 5, 60), 'kind': 'Deployment',
    'name': 'app-' || pick(i, 14, 5000)}} AS object,
  {{'code': [200,200,200,201,403,404][1 + pick(i, 15, 6)], 'bytes': pick(i, 16, 90000)}}
    AS response,
  strftime(make_timestamp(1736409600000000 + i * 3600 + pick(i, 17, 900000)), {WRITE_ISO})
    AS received""",
    {"object.namespace": "str", "request.verb": "str", "response.bytes": "int", "received": ISO},
)

CAMPAIGNS = inputs.synthetic(
    "campaigns.csv",
    12_000_000,
    """
  (DATE '2025-01-01' + (i // 40000)::INT) AS day,
  'Campaign ' || pick(i, 1, 300) AS campaign,
  ['media','ecommerce','media|social','search, brand','video'][1 + pick(i, 2, 5)] AS ad_group,
  ['DE','AT','US','GB','FR'][1 + pick(i, 3, 5)] AS country,
  pick(i, 4, 90000) AS impressions,
  pick(i, 5, 400) AS clicks,
  round(unit(i, 6) * 500, 2) AS cost""",
    {"campaign": "str", "ad_group": "str", "clicks": "int", "cost": "float"},
)

COUNT = Agg("n", "count")
SENT = Agg("sent", "sum", "bytes")

MAIN = (
    Workload(
        "status",
        ACCESS,
        ("method", "status"),
        (COUNT, SENT, Agg("mean", "average", "latency_ms"), Agg("worst", "max", "latency_ms")),
        "ts",
        60,
    ),
    Workload(
        "clients",
        ACCESS,
        ("client",),
        (
            Agg("gets", "count", when=Equals("method", "GET")),
            Agg("posts", "count", when=Equals("method", "POST")),
            COUNT,
        ),
        "ts",
        300,
    ),
    Workload(
        "distinct",
        ACCESS,
        ("host", "status"),
        (Agg("paths", "collectDistinct", "path"),),
        "ts",
        300,
    ),
    Workload("unique", ACCESS, ("client", "path"), (COUNT, SENT)),
    Workload(
        "ysb", ADS, ("campaign_id",), (COUNT,), "event_time", 10, Equals("event_type", "view")
    ),
    Workload(
        "tiny",
        METRICS,
        ("device",),
        (Agg("lo", "min", "value"), Agg("hi", "max", "value"), Agg("mean", "average", "value")),
        "t",
        60,
    ),
    Workload(
        "nested",
        AUDIT,
        ("object.namespace", "request.verb"),
        (COUNT, Agg("sent", "sum", "response.bytes")),
        "received",
        60,
    ),
    Workload(
        "csv",
        CAMPAIGNS,
        ("campaign", "ad_group"),
        (
            Agg("total", "sum", "clicks"),
            Agg("best", "max", "clicks"),
            Agg("mean", "average", "cost"),
        ),
    ),
)

ONE_FOR_EACH_JSON_INPUT = [w for w in MAIN if w.name in {"status", "ysb", "tiny", "nested"}]

SPACED = tuple(
    replace(w, name=f"{w.name}-spaced", data=inputs.spaced(w.data)) for w in ONE_FOR_EACH_JSON_INPUT
)
SHUFFLED = tuple(
    replace(w, name=f"{w.name}-shuffled", data=inputs.shuffled(w.data))
    for w in ONE_FOR_EACH_JSON_INPUT
)
