# shellcheck shell=bash disable=SC2034
# For the scripts of case files. They wait for what they expect, and never for a length of time.

# await COMMAND...: until it succeeds.
await() {
  for _ in {1..3000}; do
    "$@" 2>/dev/null && return
    sleep 0.02
  done
  echo "gave up waiting for: $*" >&2
  exit 99
}

# has_lines N FILE
has_lines() { (($(wc -l <"$2") >= $1)); }

# hold_until COMMAND...: keeps the pipe that it is part of open.
hold_until() { await "$@" >/dev/null; }

# start FLAG...: runs `weir group` in the background, with rows in `out` and messages in `log`, and
# returns once it runs. Sets $pid and $metrics.
start() {
  rm -f log
  weir group --metrics 127.0.0.1:0 "$@" <&0 >out 2>log &
  pid=$!
  await grep -q 'metrics on' log
  metrics=$(sed -n 's|.*metrics on \(.*\)/metrics|\1|p' log)
}

# serve FLAG...: the same with --listen, and rejects in `e`. Also sets $url.
serve() {
  start --listen 127.0.0.1:0 --errors e "$@"
  await grep -q 'listening on' log
  url=$(sed -n 's/.*listening on //p' log)
}

request() { curl --silent --noproxy '*' "$@"; }

# post [CURL FLAG...]: sends standard input, and prints the status code.
post() { request --output answer --write-out '%{http_code}\n' --data-binary @- "$@" "$url"; }

# has_read N: whether that many events have been counted.
has_read() { [[ $(request "$metrics/metrics") == *$'\nweir_events_total '$1$'\n'* ]]; }

# stop: ends the run in good order, and prints its rows.
stop() {
  kill "$pid"
  wait "$pid" || echo "exit $?"
  cat out
}

# on_terminal COMMAND: runs it with a terminal for its output.
on_terminal() {
  python3 -c 'import pty, sys; pty.spawn(["bash", "-c", sys.argv[1]])' "$1" | stdbuf -o0 tr -d '\r'
}

MiB=$((1 << 20))

# capped MIB COMMAND...: runs it with that much memory for data, and 20 seconds of CPU time.
capped() { (ulimit -d $(($1 * 1024)) -t 20 && taskset -c "$(two_cpus)" "${@:2}"); }

# Each thread's stack counts as data, so the caps hold only for a known number of CPUs.
two_cpus() { python3 -Sc 'import os; print(*sorted(os.sched_getaffinity(0))[:2], sep=",")'; }

# tally MIB FLAG...: `weir group` under caps. Prints its rows, then each reject's reason, line and size.
tally() {
  capped "$1" weir group --errors e "${@:2}"
  jq -c '[.reason, .line, (.event | length)]' e
}

# verdict ARGUMENT...: `weir` under caps on one event. Prints its status, and the limit that it names.
verdict() {
  capped 512 weir "$@" <<<'{"a":1}' >/dev/null 2>log
  echo "$?$(grep -Eo -m1 ' ((larger|deeper) than|over) [0-9,]*[0-9]( MiB)?' log)"
}

# letters N
letters() { python3 -Sc 'import sys
for left in range(int(sys.argv[1]), 0, -65536): sys.stdout.buffer.write(b"x" * min(left, 65536))' "$1"; }

# event N: a line of JSON with that many bytes before its end.
event() { printf '{"a":"' && letters $(($1 - 8)) && echo '"}'; }

# nested N OPENING CORE CLOSING
nested() { jq -jn --argjson n "$1" '$ARGS.positional | .[0] * $n + .[1] + .[2] * $n' --args "${@:2}"; }
