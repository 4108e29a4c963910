#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "engine/decode/block.h"
#include "engine/decode/buffer_pool.h"
#include "engine/decode/field_path.h"
#include "engine/decode/framer.h"
#include "weir/spec.h"

namespace weir {

/// Collects the UTF-8 text of one input, cut anywhere, and hands it on in blocks of whole events.
class Splitter {
 public:
  enum class Urgency : uint8_t {
    /// More is about to come, so an event that is very long need not be looked at again yet.
    kWhenWorthIt,
    kNow,
    kEndOfInput,
  };

  /// `fields` and `buffers`, which is optional, outlive this.
  Splitter(std::string name, InputSpec spec, std::span<const FieldPath> fields,
           BufferPool* buffers = nullptr)
      : name_(std::move(name)), spec_(std::move(spec)), fields_(fields), buffers_(buffers) {}

  /// For an input whose framing is known, and need not be sniffed.
  void SetFramer(std::unique_ptr<Framer> framer) { framer_ = std::move(framer); }

  /// Text is appended here.
  ByteBuffer& pending() { return pending_; }
  /// Of the pending text, in the input.
  uint64_t offset() const { return offset_; }

  /// The start of an event that is not whole yet: the pending text, without what separates events.
  std::string_view Unfinished() const;
  /// No event that has not been handed on starts before it.
  uint64_t SettledOffset() const { return offset_ + pending_.size() - Unfinished().size(); }

  /// Hands on all the whole events that are pending. A block with a breakage is the last.
  absl::Status Cut(Urgency urgency, absl::FunctionRef<void(Block)> emit);

  /// See Framer. Null until the framing is known.
  std::shared_ptr<const Format> SplittableFormat() const {
    return framer_ == nullptr ? nullptr : framer_->SplittableFormat();
  }

  /// The caller has dealt with the pending text and what follows it, up to this offset.
  void SkipTo(uint64_t offset) {
    pending_.Clear();
    offset_ = offset;
  }

  /// The text before `offset`, where a block of an earlier run ended, is framed and dropped.
  void DropUpTo(uint64_t offset) { drop_before_ = offset; }
  /// How much of that is still to come, or pending.
  uint64_t left_to_drop() const { return drop_before_ > offset_ ? drop_before_ - offset_ : 0; }

  /// Frees its memory, after the end of the input.
  void Release() {
    pending_ = {};
    framer_.reset();
  }

 private:
  Block Take(Frame frame, bool last);
  void DropFrom(Frame& frame);

  const std::string name_;
  const InputSpec spec_;
  const std::span<const FieldPath> fields_;
  BufferPool* const buffers_;
  std::unique_ptr<Framer> framer_;
  ByteBuffer pending_;
  uint64_t offset_ = 0;
  uint64_t drop_before_ = 0;
  size_t worth_a_look_ = 0;
  bool broken_ = false;
};

}  // namespace weir
