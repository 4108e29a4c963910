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
