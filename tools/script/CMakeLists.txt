target_sources(weir_command PRIVATE order_check.cc script_run.cc step_reader.cc table_reader.cc)
