# The logic of `weir bench` and `weir tune`, apart from their flags.
add_library(weir_measure STATIC
  ../input_text.cc
  bench_report.cc
  bottleneck.cc
  event_generator.cc
  figures.cc
  recommendation.cc
  sample.cc
  sweep.cc
  timed_job.cc
  trial.cc
  tune_report.cc
)
target_include_directories(weir_measure PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(weir_measure PUBLIC weir::weir weir::connectors absl::strings PRIVATE fmt::fmt)
target_link_libraries(weir_command PRIVATE weir_measure)
