#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "engine/decode/byte_filter.h"

namespace weir {

/// Turns an input's bytes into UTF-8 text: unpacks gzip and zstd, drops a byte order mark, and
/// converts from the encoding that the mark or the caller names. Errors are DataLoss.
class Unpacker {
 public:
  using Sink = ByteFilter::Sink;

  /// `encoding` has passed CheckEncoding().
  explicit Unpacker(const std::string& encoding);
  ~Unpacker();

  /// Takes the next bytes, cut anywhere, and gives `sink` their text in pieces of bounded size.
  absl::Status Add(std::string_view bytes, Sink sink);
  /// Fails if the input was cut short.
  absl::Status Finish(Sink sink);

  /// Whether the text from here on is known to be the bytes as they are.
  bool passes_through() const;

 private:
  class Stage;

  std::unique_ptr<Stage> packing_;
  std::unique_ptr<Stage> encoding_;
};

/// InvalidArgument unless the name is empty or one that iconv knows.
absl::Status CheckEncoding(const std::string& encoding);

}  // namespace weir
