add_library(engine_harness STATIC generator.cc harness.cc model.cc)
target_include_directories(engine_harness PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(engine_harness PRIVATE -O0)
target_link_libraries(engine_harness PUBLIC weir::weir GTest::gmock PkgConfig::WEIR_LIBRARIES)

weir_add_test(engine_test SLOW
  embedding_test.cc
  input_test.cc
  memory_test.cc
  model_test.cc
  output_test.cc
  partials_test.cc
  ports_test.cc
  stream_test.cc
  time_test.cc
  values_test.cc
)
# To act as a host with an arena of its own.
target_link_libraries(engine_test PRIVATE engine_harness TBB::tbb)
