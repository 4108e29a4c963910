target_sources(weir_command PRIVATE profile.cc suggestion.cc survey.cc)
target_link_libraries(weir_command PRIVATE absl::flat_hash_map)
