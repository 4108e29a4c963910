target_sources(weir PRIVATE
  arena.cc
  json_text.cc
  number.cc
  value.cc
)
