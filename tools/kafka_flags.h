#pragma once

#include "tools/command.h"
#include "weir/kafka.h"

namespace weir::cli {

/// The section "Kafka". They write to `kafka`, which must outlive them.
Flags KafkaFlags(KafkaOptions& kafka);

}  // namespace weir::cli
