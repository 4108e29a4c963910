# Kafka is part of weir::connectors. Only librdkafka's header is needed: see
# connectors/shared_library.h.
pkg_check_modules(RDKAFKA REQUIRED rdkafka>=2.0)
target_include_directories(weir_connectors SYSTEM PRIVATE ${RDKAFKA_INCLUDE_DIRS})
target_sources(weir_connectors PRIVATE
  client.cc
  confluence.cc
  counter_sums.cc
  group_job.cc
  history.cc
  merge_job.cc
  notes.cc
  outputs.cc
  partials_job.cc
  partition_engine.cc
  reader.cc
  receipts.cc
  rows_job.cc
  split_merge.cc
  topic_job.cc
  writer.cc
)
