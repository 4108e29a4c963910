#include "engine/connectors/microhttpd.h"

#include <dlfcn.h>

#include "engine/common/text.h"

namespace weir {
namespace {

template <class Function>
bool FindFunction(void* library, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(dlsym(library, name));
  return function != nullptr;
}

absl::StatusOr<Microhttpd> LoadMicrohttpd() {
  void* library = dlopen("libmicrohttpd.so.12", RTLD_NOW);
  Microhttpd mhd{};
  if (library != nullptr &&
      FindFunction(library, "MHD_add_response_header", mhd.add_response_header) &&
      FindFunction(library, "MHD_create_response_from_buffer", mhd.create_response_from_buffer) &&
      FindFunction(library, "MHD_destroy_response", mhd.destroy_response) &&
      FindFunction(library, "MHD_get_connection_info", mhd.get_connection_info) &&
      FindFunction(library, "MHD_lookup_connection_value", mhd.lookup_connection_value) &&
      FindFunction(library, "MHD_queue_response", mhd.queue_response) &&
      FindFunction(library, "MHD_start_daemon", mhd.start_daemon) &&
      FindFunction(library, "MHD_stop_daemon", mhd.stop_daemon)) {
    return mhd;
  }
  return absl::FailedPreconditionError(Concat("serving HTTP needs libmicrohttpd: ", dlerror()));
}

}  // namespace

const absl::StatusOr<Microhttpd>& Microhttpd::Load() {
  static const absl::StatusOr<Microhttpd> loaded = LoadMicrohttpd();
  return loaded;
}

}  // namespace weir
