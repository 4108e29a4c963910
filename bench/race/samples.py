"""Questions for real, public files, which are not part of the project: see docs/benchmarks.md."""

from inputs import repeated
from model import Agg, Equals, Workload

HOUR = 3600
DAY = 24 * HOUR
COUNT = Agg("n", "count")

SAMPLES = (
    Workload(
        "apache",
        repeated(
            "apache_access.ndjson",
            {"time": "%d/%b/%Y:%H:%M:%S %z", "status": "int", "bytes": "int?"},
        ),
        ("status",),
        (COUNT, Agg("sent", "sum", "bytes")),
        "time",
        HOUR,
    ),
    Workload(
        "github",
        repeated(
            "github_events.ndjson",
            {"created_at": "%Y-%m-%dT%H:%M:%SZ", "type": "str", "payload.size": "int?"},
        ),
        ("type",),
        (COUNT, Agg("commits", "sum", "payload.size")),
        "created_at",
        60,
    ),
    Workload(
        "k8s",
        repeated(
            "k8s_audit.ndjson",
            {"verb": "str", "objectRef.resource": "str?", "responseStatus.status": "str?"},
        ),
        ("verb", "objectRef.resource"),
        (COUNT, Agg("failed", "count", when=Equals("responseStatus.status", "Failure"))),
    ),
    Workload(
        "mongod",
        repeated(
            "mongod_log.ndjson",
            {
                "t.$date": "%Y-%m-%dT%H:%M:%S%.f%:z",
                "attr.ns": "str?",
                "attr.durationMillis": "int?",
            },
        ),
        ("attr.ns",),
        (
            COUNT,
            Agg("mean", "average", "attr.durationMillis"),
            Agg("worst", "max", "attr.durationMillis"),
        ),
        "t.$date",
        10,
    ),
    Workload(
        "nginx",
        repeated(
            "nginxplus_status.ndjson",
            {"timestamp": "ms", "address": "str", "connections.active": "int"},
        ),
        ("address",),
        (Agg("mean", "average", "connections.active"), Agg("peak", "max", "connections.active")),
        "timestamp",
        60,
    ),
    Workload(
        "zeek",
        repeated(
            "zeek_mixed.ndjson",
            {"_path": "str", "id.orig_h": "str?", "id.resp_p": "int?", "orig_bytes": "int?"},
            nested=False,
        ),
        ("id.orig_h", "id.resp_p"),
        (COUNT, Agg("sent", "sum", "orig_bytes")),
        where=Equals("_path", "conn"),
    ),
    Workload(
        "birds",
        repeated(
            "faa_birdstrikes.csv",
            {"Phase of flight": "str", "Wildlife Size": "str"}
            | {"Cost Total $": "int", "Speed IAS in knots": "int?"},
        ),
        ("Phase of flight", "Wildlife Size"),
        (COUNT, Agg("cost", "sum", "Cost Total $"), Agg("speed", "average", "Speed IAS in knots")),
    ),
    Workload(
        "taxi",
        repeated(
            "nyc_taxi_yellow.csv",
            {"pickup_datetime": "%Y-%m-%d %H:%M:%S"}
            | {"pickup_location_id": "int", "total_amount": "float"},
        ),
        ("pickup_location_id",),
        (COUNT, Agg("paid", "sum", "total_amount")),
        "pickup_datetime",
        DAY,
    ),
    Workload(
        "zozo",
        repeated(
            "zozo_campaign_impressions.csv", {"item_id": "int", "position": "int", "click": "int"}
        ),
        ("item_id", "position"),
        (COUNT, Agg("rate", "average", "click")),
    ),
)
