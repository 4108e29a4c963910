if(NOT TARGET weir_pipeline)
  return()
endif()

add_library(fuzz_targets STATIC
  bloblang.cc checkpoint.cc events.cc partials.cc spec.cc targets.cc time.cc)
target_compile_definitions(fuzz_targets PRIVATE
  WEIR_MAPPING_CASES="${PROJECT_SOURCE_DIR}/tests/bloblang/mappings.jsonl")
target_link_libraries(fuzz_targets PUBLIC decode_checks simulated_disk weir::pipeline absl::strings
                      PkgConfig::WEIR_LIBRARIES)

weir_add_test(fuzz_test fuzz_test.cc)
target_link_libraries(fuzz_test PRIVATE fuzz_targets)

# A program only in the preset `fuzz`. Elsewhere it is compiled, so that it cannot rot.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzzer fuzzer.cc)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzzer OBJECT fuzzer.cc)
  target_compile_options(fuzzer PRIVATE -O0)
  target_compile_options(fuzz_targets PRIVATE -O0)
endif()
target_link_libraries(fuzzer PRIVATE fuzz_targets)
