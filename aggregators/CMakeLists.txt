target_sources(weir PRIVATE
  approx_distinct.cc
  approx_percentile.cc
  arena.cc
  distinct_values.cc
  json_text.cc
  key.cc
  key_table.cc
  number.cc
  percentiles.cc
  rank.cc
  registry.cc
  saved_state.cc
  total.cc
  value.cc
  value_set.cc
)
