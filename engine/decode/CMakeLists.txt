target_sources(weir PRIVATE
  field_path.cc
  json_cell.cc
  json_reader.cc
  json_scalars.cc
)
