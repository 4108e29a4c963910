target_sources(weir PRIVATE
  arena.cc
  json_text.cc
  key.cc
  key_table.cc
  number.cc
  registry.cc
  total.cc
  value.cc
)
