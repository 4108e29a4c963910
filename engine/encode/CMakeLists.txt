target_sources(weir PRIVATE
  csv_encoder.cc
  json_encoder.cc
  reject_encoder.cc
  row_encoder.cc
  table_encoder.cc
)
