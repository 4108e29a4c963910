cmake_minimum_required(VERSION 3.25)
project(weir VERSION 0.2.1 LANGUAGES CXX
        DESCRIPTION "Groups and aggregates event streams on many workers")

option(WEIR_BUILD_TOOLS "Build the weir command and the connectors" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(WEIR_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(WEIR_INSTALL "Define what cmake --install and cpack deliver" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers)

# What the library needs. The installed package looks for the same.
set(WEIR_PACKAGES absl FastFloat fmt hwy simdjson TBB Threads PkgConfig)
# CMake searches these modules' folders in order. RE2 leads, since it must be the one beside abseil.
set(WEIR_PKG_CONFIG_MODULES re2 libisal libutf8proc libxxhash libzstd nettle yaml-0.1)
foreach(package IN LISTS WEIR_PACKAGES)
  find_package(${package} REQUIRED)
endforeach()
pkg_check_modules(WEIR_LIBRARIES REQUIRED IMPORTED_TARGET ${WEIR_PKG_CONFIG_MODULES})

# Each folder adds its own sources.
add_library(weir STATIC)
add_library(weir::weir ALIAS weir)
set_target_properties(weir PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_compile_features(weir PUBLIC cxx_std_20)
target_include_directories(weir
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/aggregators/include>
         $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/engine/include>
         $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/scheduler/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weir
  PUBLIC absl::status absl::statusor absl::time
  PRIVATE absl::flat_hash_map absl::strings FastFloat::fast_float fmt::fmt hwy::hwy
          simdjson::simdjson TBB::tbb Threads::Threads PkgConfig::WEIR_LIBRARIES)

add_subdirectory(aggregators)
add_subdirectory(scheduler)
add_subdirectory(engine)

if(WEIR_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
if(WEIR_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(WEIR_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(WEIR_INSTALL)
  add_subdirectory(tools/package)
endif()
