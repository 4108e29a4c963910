add_library(decode_checks STATIC decode_checks.cc)
target_include_directories(decode_checks PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(decode_checks PUBLIC weir::weir hwy::hwy)

weir_add_test(decode_test decode_test.cc)
target_link_libraries(decode_test PRIVATE decode_checks)
