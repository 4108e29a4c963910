# The whole engine as one shared library that exports only weir/weir.h.
add_library(weir_c SHARED weir.cc)
add_library(weir::c ALIAS weir_c)
set_target_properties(weir_c PROPERTIES
  EXPORT_NAME c
  VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
  EXCLUDE_FROM_ALL $<NOT:$<BOOL:${WEIR_INSTALL}>>)
target_include_directories(weir_c
  PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/engine/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weir_c PRIVATE weir::weir absl::strings)
# oneTBB's threads outlive an engine, so the code must stay loaded.
target_link_options(weir_c PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-z,nodelete)
