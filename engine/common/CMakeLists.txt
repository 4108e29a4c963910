target_sources(weir PRIVATE advice.cc descriptor.cc disk.cc old_text.cc time_zone.cc)
