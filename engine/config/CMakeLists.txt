target_sources(weir PRIVATE
  job_config.cc
  quantities.cc
  settings.cc
  yaml.cc
)
