"""What a row of the table is: ways to do one job, and a check of what they write."""

import hashlib
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import IO, Any

import answers
import dialects
import inputs
import peers
import weir
from model import Storage, Workload

Command = Sequence[str | Path]
# Writes its answer to the path, which is alone in its folder, and returns the seconds that it took.
Runner = Callable[[Path], float]

# The rival of a job that no peer can do.
PLAIN = "weir group"


@dataclass
class Stage:
    """Where a row runs."""

    weir: Path
    storage: Storage
    # On a small input start-up is most of the time, so peers too are timed as whole processes.
    small: bool
    peak_kib: int = 0

    @contextmanager
    def started(
        self, command: Command, out: Path, **options: Any
    ) -> Iterator[subprocess.Popen[bytes]]:
        """Runs a command with `out` as its standard output, and notes its peak memory."""
        peak = self.storage.folder / "peak"
        options.setdefault("cwd", out.parent)
        timed = ["/usr/bin/time", "--format=%M", f"--output={peak}", *command]
        log = self.storage.folder / "stderr"
        with out.open("wb") as sink, log.open("wb") as errors:
            options.setdefault("stderr", errors)
            with subprocess.Popen(timed, stdout=sink, **options) as process:
                yield process
        if process.returncode != 0:
            shown = " ".join(map(str, command[:40]))
            raise SystemExit(f"{log.read_text()}status {process.returncode} from {shown}")
        self.peak_kib = max(self.peak_kib, int(peak.read_text()))

    def run(self, command: Command, out: Path, **options: Any) -> float:
        start = time.perf_counter()
        with self.started(command, out, **options):
            pass
        return time.perf_counter() - start

    def group(self, w: Workload, source: Path, flags: Command, out: Path) -> float:
        command: Command = [self.weir, "group", *weir.flags(w), *flags]
        if source.is_dir():
            return self.run([*command, *sorted(f.name for f in source.iterdir())], out, cwd=source)
        return self.run([*command, source], out)

    def duckdb(self, statement: str, out: Path, stdin: IO[bytes] | None = None) -> float:
        if self.small or stdin:
            script = f"SET preserve_insertion_order = false; {statement}"
            return self.run(["duckdb", "-c", script], out.with_name("stdout"), stdin=stdin)
        return peers.time_duckdb(statement)

    def expected(self, select: str) -> Path:
        """DuckDB's answer, which is kept for later runs."""
        path = self.storage.folder / f"answer-{hashlib.sha1(select.encode()).hexdigest()}.ndjson"
        return inputs.kept(path, lambda part: peers.time_duckdb(peers.duckdb_copy(select, part)))


@dataclass(frozen=True)
class Contest:
    source: Path
    ours: Runner
    rivals: dict[str, Runner]
    right: Callable[[Path], bool]
    # Where the rivals' answers take another form, or cannot be checked.
    rivals_right: Callable[[Path], bool] | None = None
    suffix: str = field(default=".ndjson", kw_only=True)


Row = Callable[[Stage], Contest]


def peers_on(stage: Stage, w: Workload, source: Path) -> dict[str, Runner]:
    able = dialects.peers_for(w)
    if not stage.small or "DuckDB" not in able:
        return {name: partial(peers.PEERS[name], w, source) for name in able}
    # The others take longer to start than DuckDB takes to finish.
    select = peers.duckdb_query(w, source)
    return {"DuckDB": lambda out: stage.duckdb(peers.duckdb_copy(select, out), out)}


def question(w: Workload, *flags: str, suffix: str = ".ndjson") -> Row:
    """`weir group` against the peers."""

    def prepare(stage: Stage) -> Contest:
        source = w.data.make(stage.storage)
        want = stage.expected(peers.duckdb_query(w, source, dialects.EXACT))
        loose = any(agg.op in dialects.EXACT_CALLS for agg in w.aggs)
        return Contest(
            source,
            partial(stage.group, w, source, flags),
            peers_on(stage, w, source),
            lambda out: answers.differing_rows(w, out, want) == 0,
            (lambda out: line_count(out) == line_count(want)) if loose else None,
            suffix=suffix,
        )

    return prepare


def through(
    w: Workload, ours: Callable[[Stage, Path, Path], float], suffix: str = ".ndjson"
) -> Row:
    """Another way to ask weir, given the input and the output, against the peers."""

    def prepare(stage: Stage) -> Contest:
        contest = question(w, suffix=suffix)(stage)
        return replace(contest, ours=partial(ours, stage, contest.source))

    return prepare


def beside_plain(w: Workload, row: Row) -> Row:
    """For a job that no peer can do: the rival is `weir group` with no further flags."""

    def prepare(stage: Stage) -> Contest:
        plain = question(w)(stage)
        return replace(row(stage), rivals={PLAIN: plain.ours}, rivals_right=plain.right)

    return prepare


def line_count(path: Path) -> int:
    with path.open("rb") as lines:
        return sum(1 for _ in lines)
