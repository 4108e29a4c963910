#!/usr/bin/env bash
# Runs `weir group` with the given flags on the job and the events of the stored partials.
set -euo pipefail

few='if id < 40'
awk 'BEGIN {
  split("null true -7 2.5 \"\" \"text\" [1] {\"a\":1} 123456789012345678901234567890", any)
  for (id = 0; id < 2400; ++id) {
    key = id >= 40 ? "\"many\"" : id % 2 ? any[id % 9 + 1] : "\"a key that is longer than thirty-one bytes\""
    printf "{\"t\":%d,\"id\":%d,\"k\":%s,\"n\":%s,\"huge\":%s,\"v\":%s}\n", id < 20 ? -1 : 1, id, key,
      (id * 37 % 100 - 30) / 4, id % 3 ? "99999999999999999999" : "-9007199254740993", any[id % 7 + 1]
  }
}' | weir group --by k --time t --every 1d --tz Europe/Madrid --let 'twice=n * 2' --where 'id != 7' \
  --null none --calc 'half=count / 2' --having 'count > 0' --sort k --limit 100 --workers 1 \
  --agg 'count()' --agg 'countNotNull(v)' --agg 'sum(twice)' --agg 'sum(huge)' --agg 'average(n)' \
  --agg 'min(n)' --agg 'max(huge)' --agg 'first(v)' --agg 'firstNotNull(v)' --agg 'last(v)' \
  --agg 'lastNotNull(v)' --agg "collect(v) $few" --agg "collectNotNull(v) $few" \
  --agg 'collectDistinct(v)' --agg 'collectDistinctNotNull(v)' --agg 'countDistinct(v)' \
  --agg 'approxDistinct(id)' --agg "median(n) $few" --agg "percentile(huge, 100) $few" \
  --agg 'approxPercentile(n, 90)' --agg 'stddev(n) if id < 4' --agg 'variance(id) if id < 4' \
  --agg 'topK(v, 3)' --agg 'minBy(v, n)' --agg 'maxBy(id, n)' --agg 'dict(v, id)' "$@"
