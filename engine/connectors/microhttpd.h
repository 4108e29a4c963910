#pragma once

#include <microhttpd.h>

#include "absl/status/statusor.h"

namespace weir {

/// The functions of libmicrohttpd. It is loaded on first use: with its TLS library it takes longer
/// to load than a small job takes to run, and most jobs serve nothing.
struct Microhttpd {
  static const absl::StatusOr<Microhttpd>& Load();

  decltype(&MHD_add_response_header) add_response_header;
  decltype(&MHD_create_response_from_buffer) create_response_from_buffer;
  decltype(&MHD_destroy_response) destroy_response;
  decltype(&MHD_get_connection_info) get_connection_info;
  decltype(&MHD_lookup_connection_value) lookup_connection_value;
  decltype(&MHD_queue_response) queue_response;
  decltype(&MHD_start_daemon) start_daemon;
  decltype(&MHD_stop_daemon) stop_daemon;
};

}  // namespace weir
