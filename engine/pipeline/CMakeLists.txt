# Pipelines. The core links none of this, nor the libraries that it needs.
find_package(BZip2 REQUIRED)
pkg_check_modules(WEIR_CODECS REQUIRED IMPORTED_TARGET liblz4 libzstd snappy zlib)
# Only their headers: see connectors/shared_library.h.
pkg_check_modules(WEIR_LOADED_LATER REQUIRED libarchive libcrypto libcurl)

add_library(weir_pipeline STATIC
  aggregate.cc archives.cc batcher.cc builder.cc codecs.cc confined_path.cc file_output.cc
  grouping_processors.cc holding.cc input_jobs.cc inputs.cc mapping_processors.cc outputs.cc
  kafka_block.cc kafka_input.cc kafka_output.cc kafka_settings.cc
  packing_processors.cc pipeline.cc pubsub_output.cc runtime.cc scan_plan.cc scanners.cc
  handover.cc input_paths.cc processing.cc stream_reader.cc system_window.cc work.cc
  ../config/fields.cc ../config/variables.cc
  ../connectors/google_credentials.cc ../connectors/http_client.cc
  ../connectors/pubsub_publisher.cc)
add_library(weir::pipeline ALIAS weir_pipeline)
set_target_properties(weir_pipeline PROPERTIES
  EXPORT_NAME pipeline POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_include_directories(weir_pipeline
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  PRIVATE ${PROJECT_SOURCE_DIR} ${WEIR_LOADED_LATER_INCLUDE_DIRS})
target_link_libraries(weir_pipeline
  PUBLIC weir::weir weir::connectors
  PRIVATE absl::flat_hash_map absl::str_format absl::strings BZip2::BZip2 PkgConfig::WEIR_CODECS
          Threads::Threads ${CMAKE_DL_LIBS})
