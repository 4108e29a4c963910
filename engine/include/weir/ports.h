#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "weir/value.h"

namespace weir {

struct Row {
  /// The infinite past and future if the spec has no windows.
  absl::Time window_start;
  absl::Time window_end;
  /// In the order of Engine::columns().
  std::span<const Value> values;
  /// The row holds only some of its window's events.
  bool partial = false;
  /// Which worker's row this is, or -1 if it is merged.
  int worker = -1;
};

/// The next piece of the output. Everything in it lives only for the callback.
struct Rows {
  /// Empty where the piece is only a header, an empty window or a closing bracket.
  std::span<const Row> rows;
  /// The pieces' texts, one after another, are the output in the format that was asked for.
  std::string_view text;
  /// Nothing more is ready: a buffered sink should flush.
  bool last = false;
};

/// An event is rejected for the first of these that applies. Only a pipeline gives the last.
enum class Reason : uint8_t {
  kLimit,
  kSyntax,
  kTime,
  kFuture,
  kCondition,
  kType,
  kLate,
  kUndelivered
};
inline constexpr size_t kReasonCount = 8;
std::string_view ReasonName(Reason reason);

struct Reject {
  Reason reason = Reason::kSyntax;
  std::string message;
  /// The name of the producer.
  std::string source;
  /// Where the event starts, from 1. Single events and values count as a line each.
  uint64_t line = 0;
  /// The event's bytes, unchanged; of one over a limit, the first KiB.
  std::string event;
  /// Only for a Kafka message. `source` is then its topic, and `line` its offset.
  std::optional<int32_t> partition;

  /// One line of JSON, with its line end. At most `event_bytes` of the event are shown.
  std::string ToJson(size_t event_bytes = std::string::npos) const;
};

/// Where results leave. Callbacks run on the engine's threads, one at a time and in order, and
/// hold producers back for as long as they take. They may call only Engine::counters() and
/// Engine::Cancel(). One that returns TryLater() is offered the same again after a pause; any
/// other error, or an exception, stops the engine with that status.
struct Ports {
  /// The default port. Required.
  std::function<absl::Status(const Rows&)> rows;
  /// The error port, in input order. Without it, the first reject stops the engine with DataLoss,
  /// so that no event vanishes unseen.
  std::function<absl::Status(std::span<const Reject>)> rejects;
  /// Advice for a person, such as a field that no event had. Optional.
  std::function<void(std::string_view)> warning;
  /// Every event that the named producer pushed, up to and with the push that carried `token`, has
  /// been filtered out or has left by a port. Earlier tokens may be skipped. Optional.
  std::function<void(std::string_view producer, uint64_t token)> acknowledge;
};

/// "Not now": the answer of a busy callback, and of a TryPush into a full engine.
absl::Status TryLater();
bool IsTryLater(const absl::Status& status);

}  // namespace weir
