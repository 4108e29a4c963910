target_sources(weir PRIVATE
  array_methods.cc builtins.cc column_expression.cc column_filter.cc context.cc csv.cc datum.cc
  encoding_methods.cc functions.cc general_methods.cc go_format.cc hash_methods.cc json.cc
  mapping.cc message.cc nodes.cc number_methods.cc object_methods.cc operators.cc parse_calls.cc
  parse_expressions.cc parse_statements.cc paths.cc regex.cc scanner.cc text_methods.cc
  time_layout.cc time_methods.cc time_pieces.cc timestamp.cc)
