# Ways into and out of an engine. The core links none of this, nor the libraries that it needs.
add_library(weir_connectors STATIC
  body_lines.cc
  continued_output.cc
  files.cc
  fingerprint.cc
  follow.cc
  http_listener.cc
  http_server.cc
  input_ledger.cc
  journal.cc
  listening_socket.cc
  metrics_server.cc
  restartable.cc
  stop_flag.cc
)
add_library(weir::connectors ALIAS weir_connectors)
set_target_properties(weir_connectors PROPERTIES
  EXPORT_NAME connectors POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(weir_connectors
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(weir_connectors PUBLIC weir::weir PRIVATE absl::str_format absl::strings
                      Threads::Threads ${CMAKE_DL_LIBS})

# Only its header: the library is loaded when it is needed.
pkg_check_modules(MICROHTTPD REQUIRED libmicrohttpd>=0.9.71)
target_include_directories(weir_connectors SYSTEM PRIVATE ${MICROHTTPD_INCLUDE_DIRS})
