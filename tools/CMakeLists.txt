find_package(CLI11 REQUIRED)

add_executable(weir_command
  command_line.cc
  console.cc
  cpu_targets.cc
  error_port.cc
  job_flags.cc
  job_outputs.cc
  kafka_flags.cc
  live_flags.cc
  main.cc
  output_file.cc
  progress.cc
  row_files.cc
  row_writer.cc
  run_job.cc
  run_kafka.cc
  run_merge.cc
  stats.cc
  timing_flags.cc
  watcher.cc

  # One file a subcommand.
  aggregate.cc
  bench.cc
  completion.cc
  fields.cc
  group.cc
  man.cc
  merge.cc
  schema.cc
  tune.cc
  run.cc
)
set_target_properties(weir_command PROPERTIES
  OUTPUT_NAME weir RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_include_directories(weir_command PRIVATE ${PROJECT_SOURCE_DIR})

# Each shared library that is loaded adds to every run, and Debian's abseil is twenty of them. So
# the command takes its archives where there are any, unless another library loads abseil anyway.
set(core weir::weir)
file(GLOB absl_archives ${absl_DIR}/../../libabsl_*.a)
if(absl_archives AND NOT WEIR_LIBRARIES_LIBRARIES MATCHES absl)
  set(core "$<LINK_GROUP:RESCAN,weir,${absl_archives}>")
endif()
target_link_options(weir_command PRIVATE LINKER:--as-needed)
target_link_libraries(weir_command PRIVATE
  weir::pipeline weir::connectors "${core}" absl::str_format absl::strings CLI11::CLI11 hwy::hwy
  Threads::Threads)

# CLI11 is large, and runs once.
set_source_files_properties(command_line.cc PROPERTIES
  COMPILE_OPTIONS -O1 COMPILE_DEFINITIONS WEIR_VERSION="${PROJECT_VERSION}")

add_subdirectory(fields)
add_subdirectory(measure)
add_subdirectory(script)
