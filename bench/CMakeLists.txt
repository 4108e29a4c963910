if(NOT TARGET weir_measure)
  message(FATAL_ERROR "WEIR_BUILD_BENCHMARKS needs WEIR_BUILD_TOOLS, for its generated events")
endif()
find_package(benchmark REQUIRED)

add_executable(weir_bench
  by_hand.cc
  decode_bench.cc
  embedding_bench.cc
  encode_bench.cc
  end_to_end_bench.cc
  state_bench.cc
)
target_link_libraries(weir_bench PRIVATE
  weir_measure benchmark::benchmark_main simdjson::simdjson TBB::tbb)

add_executable(weir_host host.cc)
target_include_directories(weir_host PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weir_host PRIVATE weir::weir weir::c benchmark::benchmark)
