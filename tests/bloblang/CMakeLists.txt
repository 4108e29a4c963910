weir_add_test(bloblang_test column_expression_test.cc mapping_test.cc)
target_compile_definitions(bloblang_test PRIVATE
  WEIR_MAPPING_CASES="${CMAKE_CURRENT_SOURCE_DIR}/mappings.jsonl")
