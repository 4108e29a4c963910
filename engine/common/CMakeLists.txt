target_sources(weir PRIVATE advice.cc)
