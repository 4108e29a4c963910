add_library(simulated_disk STATIC simulated_disk.cc)
target_include_directories(simulated_disk PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(simulated_disk PRIVATE -O0)
target_link_libraries(simulated_disk PUBLIC weir::connectors absl::strings)

weir_add_test(restart_test SLOW
  checkpoint_test.cc
  simulation.cc
  simulation_test.cc
  versions_test.cc
)
target_link_libraries(restart_test PRIVATE engine_harness simulated_disk)
target_compile_definitions(restart_test PRIVATE WEIR_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}")

if(WEIR_BUILD_TOOLS)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_test(NAME kills COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/kills.py
                              $<TARGET_FILE:weir_command>)
endif()
