find_package(GTest REQUIRED)

# One executable for each area, so that a change rebuilds little. Tests are quick to run, so they
# are built for a quick compile.
# SLOW makes four tests of the program, which ctest starts first and can run side by side.
function(weir_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 test SLOW "" "")
  add_executable(${name} ${test_UNPARSED_ARGUMENTS})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_compile_options(${name} PRIVATE -O0)
  target_link_libraries(${name} PRIVATE weir::weir GTest::gmock_main)
  if(NOT test_SLOW)
    add_test(NAME ${name} COMMAND ${name} --gtest_brief=1)
    return()
  endif()
  foreach(shard RANGE 3)
    add_test(NAME ${name}.${shard} COMMAND ${name} --gtest_brief=1)
    set_tests_properties(${name}.${shard} PROPERTIES
      COST 1000 ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard}")
  endforeach()
endfunction()

file(GLOB areas CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(area IN LISTS areas)
  cmake_path(GET area PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
