#pragma once

#include <librdkafka/rdkafka.h>

#include <memory>

#include "engine/connectors/shared_library.h"

// librdkafka itself, for client.cc, reader.cc and writer.cc alone.

namespace weir::kafka {

const SharedLibrary& Library();

}  // namespace weir::kafka

/// The function `rd_kafka_NAME`.
#define WEIR_RD(name) WEIR_LOADED(::weir::kafka::Library(), rd_kafka_##name)
