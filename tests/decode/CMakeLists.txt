add_library(decode_checks STATIC decode_checks.cc)
target_include_directories(decode_checks PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(decode_checks PUBLIC weir::weir hwy::hwy)

weir_add_test(decode_test decode_test.cc)
target_link_libraries(decode_test PRIVATE decode_checks)

# A program only in the preset `fuzz`. Elsewhere it is compiled, so that it cannot rot.
if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(decode_fuzzer decode_fuzzer.cc)
  target_link_options(decode_fuzzer PRIVATE -fsanitize=fuzzer)
else()
  add_library(decode_fuzzer OBJECT decode_fuzzer.cc)
endif()
target_link_libraries(decode_fuzzer PRIVATE decode_checks)
