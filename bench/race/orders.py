"""The table's inputs: a shop's orders, in each form that weir reads. The race does not use them."""

import json
import subprocess
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import BinaryIO

import inputs
from model import Dataset, Storage
from synthetic import ISO

EVENTS = 600_000
STAMP = (
    "strftime(make_timestamp(1741000000000000 + i * 4000000 + pick(i, 1, 9000000)),"
    " '%Y-%m-%dT%H:%M:%S.%fZ')"
)
FLAT = f"""
  i AS seq,
  {STAMP} AS placed,
  ['north','south','east','west','Île-de-France','Bayern','overseas','islands'][1 + pick(i, 2, 8)]
    AS region,
  'c' || floor(pow(300000, unit(i, 3)))::BIGINT AS customer,
  'SKU-' || lpad(pick(i, 4, 30000)::TEXT, 5, '0') AS sku,
  ['paid','paid','paid','shipped','shipped','refunded','failed'][1 + pick(i, 5, 7)] AS state,
  1 + pick(i, 6, 12) AS quantity,
  round(exp(unit(i, 7) * 7), 2) AS price,
  CASE WHEN pick(i, 8, 4) = 0 THEN 'SAVE' || 5 * pick(i, 9, 9) END AS coupon,
  CASE WHEN pick(i, 10, 10) > 0 THEN 'direct' ELSE 'partner-' || pick(i, 11, 50000) END AS channel,
  'https://shop.example.org/catalogue/' || ['garden','kitchen','toys'][1 + pick(i, 12, 99999) % 3]
    || '/offers?utm_source=newsletter&utm_medium=email&session=' || md5('s' || pick(i, 12, 99999))
    AS url"""
TYPES = (
    {"placed": ISO, "seq": "int", "quantity": "int", "price": "float", "coupon": "str?"}
    | dict.fromkeys(("region", "customer", "sku", "state", "channel", "url"), "str")
    | {"parcel.grams": "int"}
)

ORDERS = inputs.synthetic(
    "orders.ndjson",
    EVENTS,
    FLAT
    + """,
  {'grams': 20 + pick(i, 13, 9000), 'express': pick(i, 14, 5) = 0,
   'to': [round(unit(i, 15) * 120 - 60, 4), round(unit(i, 16) * 300 - 150, 4)]} AS parcel,
  list_transform(range(pick(i, 17, 4)), t -> ['gift','bulk','new','b2b'][1 + pick(i + t, 18, 4)])
    AS tags,
  CASE pick(i, 19, 8)
    WHEN 0 THEN json_object('note', 'ring twice, "Müller"' || chr(10) || 'flat ' || pick(i, 20, 90))
    WHEN 1 THEN json_object('retries', pick(i, 21, 4))
    ELSE json_object() END AS extra""",
    TYPES,
)
ORDERS_CSV = inputs.synthetic("orders.csv", 2 * EVENTS, FLAT, TYPES)

FILLERS = ("pick(i, {}, 100000)", "round(unit(i, {}) * 100, 2)", "'w' || pick(i, {}, 999)")
WIDE_CSV = inputs.synthetic(
    "wide.csv",
    EVENTS // 3,
    ", ".join(f"{f.format(n + 100)} AS c{n}" for n, f in zip(range(200), cycle(FILLERS))),
    {"c2": "str", "c99": "int", "c199": "float"},
)


def derived(
    name: str, write: Callable[[BinaryIO, BinaryIO, Storage], object], data: Dataset = ORDERS
) -> Dataset:
    """`write` reads ORDERS from its first file, and fills the second."""

    def make(storage: Storage) -> Path:
        source = ORDERS.make(storage)

        def fill(path: Path) -> None:
            with source.open("rb") as lines, path.open("wb") as out:
                write(lines, out, storage)

        return inputs.kept(source.with_name(f"{storage.count(EVENTS)}-{name}"), fill)

    return replace(data, make=make)


def packed(program: str, suffix: str) -> Dataset:
    return derived(
        f"orders.ndjson.{suffix}",
        lambda lines, out, _: subprocess.run([program], stdin=lines, stdout=out, check=True),
    )


def each_line(name: str, rewrite: Callable[[int, bytes], bytes], data: Dataset = ORDERS) -> Dataset:
    return derived(
        name, lambda lines, out, _: out.writelines(map(rewrite, range(2**62), lines)), data
    )


def array_of(lines: Iterable[bytes]) -> Iterator[bytes]:
    for number, line in enumerate(lines):
        yield (b"," if number else b"[") + line.rstrip()
    yield b"]"


def write_array(lines: BinaryIO, out: BinaryIO, storage: Storage) -> None:
    def repeated() -> Iterator[bytes]:
        while out.tell() < 1e9 * storage.scale:
            lines.seek(0)
            yield from lines

    out.writelines(array_of(repeated()))


def write_records(lines: BinaryIO, out: BinaryIO, _: Storage) -> None:
    out.write(b'{"Records":')
    out.writelines(array_of(lines))
    out.write(b"}\n")


def indented(_: int, line: bytes) -> bytes:
    return json.dumps(json.loads(line), indent=2, ensure_ascii=False).encode() + b"\n"


def with_own_name(number: int, line: bytes) -> bytes:
    return b'{"seen":{"order-%d":true},' % number + line[1:]


def broken_if_tenth(number: int, line: bytes) -> bytes:
    """Cut short, not JSON at all, or with a fault far from the fields that are read."""
    if number % 10 != 9:
        return line
    faults = (
        line[: line.index(b'"url"')] + b"\n",
        b"upstream timed out, retrying\n",
        line.replace(b'"tags":[', b'"tags":[,'),
    )
    return faults[number // 10 % 3]


def small_files(storage: Storage) -> Path:
    """At most 10,000, so that their names fit a command line; past that they grow."""
    source, count = ORDERS.make(storage), min(storage.count(10_000), 10_000)

    def write(folder: Path) -> None:
        folder.mkdir()
        with source.open("rb") as lines:
            for number in range(count):
                events = islice(lines, storage.count(100_000) // count)
                (folder / f"{number:05}.ndjson").write_bytes(b"".join(events))

    return inputs.kept(source.with_name(f"{storage.count(EVENTS)}-files"), write)


KILOBYTE = derived("kilobyte.ndjson", lambda lines, out, _: out.writelines(islice(lines, 3)))
FILES = replace(ORDERS, make=small_files)
GZIP, ZSTD = packed("gzip", "gz"), packed("zstd", "zst")
ARRAY = derived("array.json", write_array, replace(ORDERS, framing="array"))
RECORDS = derived("records.json", write_records)
PRETTY = each_line("pretty.json", indented, replace(ORDERS, framing="unstructured"))
SHUFFLED = inputs.shuffled(ORDERS)
OWN_NAMES = each_line("own-names.ndjson", with_own_name)
BROKEN = each_line("broken.ndjson", broken_if_tenth, replace(ORDERS, broken=True))
