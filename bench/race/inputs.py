"""Writes the race's inputs. Each is the same on every run, and is kept for the next."""

import json
import random
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import duckdb
from model import Dataset, Storage

DERIVED_BYTES = 500_000_000

MACROS = """
  CREATE MACRO pick(i, salt, n) AS (hash(i * 64 + salt) % n)::BIGINT;
  CREATE MACRO unit(i, salt) AS pick(i, salt, 1000000007) / 1000000007;
  CREATE MACRO ip(n) AS concat_ws('.', 10 + n % 200, n // 200 % 256, n // 51200, 1 + n * 7 % 254);
  SET enable_progress_bar = false;"""


def kept(path: Path, write: Callable[[Path], object]) -> Path:
    if not path.exists():
        unfinished = path.with_name(f"{path.name}.part")
        write(unfinished)
        unfinished.rename(path)
    return path


def synthetic(file: str, rows: int, select: str, types: dict[str, str]) -> Dataset:
    """`select` is SQL over the row number i, in which pick() and unit() are random."""

    def make(storage: Storage) -> Path:
        count = storage.count(rows)
        form = "FORMAT csv, HEADER" if file.endswith(".csv") else "FORMAT json"
        query = f"{MACROS} COPY (SELECT {select} FROM range({count}) t(i))"
        return kept(
            storage.folder / f"{count}-{file}",
            lambda path: duckdb.connect().execute(f"{query} TO '{path}' ({form})"),
        )

    return Dataset(make, types)


def rewritten(data: Dataset, prefix: str, rewrite: Callable[[bytes], bytes]) -> Dataset:
    """The start of `data`, with each line rewritten."""

    def make(storage: Storage) -> Path:
        source = data.make(storage)

        def write(path: Path) -> None:
            with source.open("rb") as lines, path.open("wb") as out:
                written = 0
                for line in lines:
                    written += out.write(rewrite(line))
                    if written >= DERIVED_BYTES * storage.scale:
                        break

        return kept(source.with_name(f"{prefix}-{source.name}"), write)

    return replace(data, make=make)


def spaced(data: Dataset) -> Dataset:
    """With a space after each colon and between members, as Python's json module writes it."""
    return rewritten(
        data, "spaced", lambda line: line.replace(b'":', b'": ').replace(b',"', b', "')
    )


def shuffled(data: Dataset) -> Dataset:
    """With the members of every object, at any depth, in an order of their own."""
    chance = random.Random(1)

    def shuffle(members: list[tuple[str, object]]) -> dict[str, object]:
        chance.shuffle(members)
        return dict(members)

    decode = json.JSONDecoder(object_pairs_hook=shuffle).decode
    encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode
    return rewritten(data, "shuffled", lambda line: f"{encode(decode(line.decode()))}\n".encode())


def repeated(file: str, types: dict[str, str], *, nested: bool = True) -> Dataset:
    """A file of the samples folder, with its events repeated."""

    def make(storage: Storage) -> Path:
        if storage.samples is None:
            raise SystemExit(f"{file}: name its folder with --samples")
        lines = (storage.samples / file).read_bytes().splitlines(keepends=True)
        if not lines[-1].endswith(b"\n"):
            lines[-1] += b"\r\n" if lines[0].endswith(b"\r\n") else b"\n"
        header = lines.pop(0) if file.endswith(".csv") else b""
        body = b"".join(lines)
        times = max(1, round(DERIVED_BYTES * storage.scale / len(body)))

        def write(path: Path) -> None:
            with path.open("wb") as out:
                out.writelines([header, *[body] * times])

        return kept(storage.folder / f"{times}x-{file}", write)

    return Dataset(make, types, nested)
