target_sources(weir PRIVATE
  array_methods.cc builtins.cc column_expression.cc column_filter.cc context.cc csv.cc datum.cc
  encoding_methods.cc functions.cc general_methods.cc go_format.cc hash_methods.cc json.cc
  mapping.cc message.cc nodes.cc number_methods.cc object_methods.cc operators.cc parse_calls.cc
  parse_expressions.cc parse_statements.cc paths.cc regex.cc scanner.cc text_methods.cc
  time_layout.cc time_methods.cc time_pieces.cc timestamp.cc)

# GCC copies a Datum by storing its two registers and loading one vector, which stalls.
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set_source_files_properties(builtins.cc json.cc nodes.cc operators.cc TARGET_DIRECTORY weir
                              PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
endif()
