#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/decode/block.h"
#include "engine/decode/field_path.h"

namespace weir {

/// What a framer has settled about the start of its text.
struct Frame {
  /// 0 means that it needs more text.
  size_t size = 0;
  /// Null if the bytes are to be skipped.
  std::shared_ptr<const Format> format;
  std::vector<Fault> faults;
  std::optional<Breakage> breakage;
};

/// Finds where the whole events of a byte stream end, without decoding them.
class Framer {
 public:
  virtual ~Framer() = default;

  /// `text` is padded, and starts where the last frame ended. The framer may overwrite what lies
  /// between events. `last` says that no more will come.
  virtual Frame Next(std::span<char> text, bool last) = 0;

  /// Whether commas and spaces before an event are no part of it.
  virtual bool separates_with_commas() const { return false; }

  /// The format, if workers can find the events from here on by themselves, in any range of bytes.
  /// For kJsonElements that holds only up to the end of the array.
  virtual std::shared_ptr<const Format> SplittableFormat() const { return nullptr; }
};

/// For JSON lines, and for CSV after its header.
std::unique_ptr<Framer> NewLineFramer(std::shared_ptr<const Format> format);

/// For JSON arrays and documents that span lines. `records` is the path of the array of events in
/// each document, if that is where they are.
std::unique_ptr<Framer> NewJsonFramer(std::optional<FieldPath> records);

/// For text that only ever grows by whole events.
std::unique_ptr<Framer> NewWholeFramer(std::shared_ptr<const Format> format);

std::shared_ptr<const Format> PlainFormat(Syntax syntax);

}  // namespace weir
