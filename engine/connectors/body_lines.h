#pragma once

#include <cstddef>
#include <string>

#include "absl/status/status.h"
#include "aggregators/byte_buffer.h"

namespace weir {

/// Turns the body of a request into one event a line, with a last line end. The body is unpacked
/// and framed as a file of JSON is, and may also be objects with nothing between them. Events are
/// not checked. ResourceExhausted if it unpacks to over `max_bytes`; any other failure is damage
/// that leaves no way to tell its events apart.
absl::Status BodyToLines(ByteBuffer& body, const std::string& records, size_t max_bytes);

}  // namespace weir
