weir_add_test(engine_test SLOW
  embedding_test.cc
  generator.cc
  harness.cc
  input_test.cc
  memory_test.cc
  model.cc
  model_test.cc
  output_test.cc
  partials_test.cc
  ports_test.cc
  stream_test.cc
  time_test.cc
  values_test.cc
)
# To pack inputs, and to act as a host with an arena of its own.
target_link_libraries(engine_test PRIVATE PkgConfig::WEIR_LIBRARIES TBB::tbb)
