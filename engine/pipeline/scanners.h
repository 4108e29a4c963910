#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/decode/json_decoder.h"
#include "engine/pipeline/codecs.h"
#include "engine/pipeline/work.h"

namespace weir::pipeline {

inline constexpr std::string_view kOversizeMessage = "the message is larger than 64 MiB";

/// A block of one input, on a worker.
struct Scan {
  /// Adds a message that starts on the current line, and returns it.
  Message& Add(std::string_view content) {
    Message& message = work.found.emplace_back(content);
    message.trace = {source, lines + 1, nullptr, units++};
    return message;
  }
  /// Sends text that starts on the current line to the error port.
  void Reject(std::string_view text, Reason reason, std::string_view why);

  Work& work;
  const std::string* source = nullptr;
  /// Null if no field is wanted.
  JsonDecoder* decoder = nullptr;
  bool is_first = false;
  /// Where the block starts in its text. Only lines ever start later than 0.
  size_t begin = 0;
  /// Within the block so far: lines, and messages with rejects.
  uint64_t lines = 0;
  uint64_t units = 0;
};

/// Turns the bytes of one input into messages. The thread that reads only finds where a block may
/// end; workers do the rest.
class Scanner {
 public:
  virtual ~Scanner() = default;

  /// How much of `text` is whole units: those bytes are then taken away. At the end of the input,
  /// whatever is left is the last block. DataLoss if the input cannot be read any further.
  virtual absl::StatusOr<size_t> Cut(std::string_view text, bool at_end) = 0;
  /// What ends a unit that is too long, if reading can go on after it.
  virtual std::string_view delimiter() const { return {}; }
  /// Each line of the input is a message, and nothing else is.
  virtual bool keeps_every_line() const { return false; }

  /// Finds the messages in the text of the work's memory.
  virtual void Split(Scan& scan) const = 0;
  /// Tells a message which unit of the whole input it is, from 0.
  virtual void Number(Message& /*message*/, uint64_t /*unit*/, Work& /*work*/) const {}
};

struct CsvSettings {
  std::string delimiter = ",";
  bool has_header = true;
  bool lazy_quotes = false;
  /// A bad row becomes a flagged message, not a reject.
  bool flags_bad_rows = false;
  bool numbers_rows = true;
};

/// How to read each file of an input.
struct ScanPlan {
  /// Undone in this order.
  std::vector<Codec> codecs;
  bool skips_bom = false;
  std::function<std::unique_ptr<Scanner>()> new_scanner;
};

std::unique_ptr<Scanner> NewLineScanner(std::string delimiter = "", bool omits_empty = false);
std::unique_ptr<Scanner> NewCsvScanner(CsvSettings settings);
std::unique_ptr<Scanner> NewJsonScanner(bool in_array);
/// A size of 0 makes one message of everything.
std::unique_ptr<Scanner> NewChunkScanner(size_t size);
std::unique_ptr<Scanner> NewTarScanner();

}  // namespace weir::pipeline
