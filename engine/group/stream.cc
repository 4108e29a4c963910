#include "engine/group/stream.h"

#include <algorithm>
#include <utility>

#include "aggregators/key.h"
#include "engine/common/limits.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/blame.h"

namespace weir {

using Urgency = Splitter::Urgency;

namespace {

// Claims the memory for a later push of as many bytes. Unlocking waits for a push's stores, and a
// worker's cache may have had that memory last.
[[gnu::always_inline]] inline void PrefetchRoom(const ByteBuffer& pending, size_t bytes) {
  constexpr size_t kAheadBytes = 2048;
  const size_t from = pending.size() + kAheadBytes;
  const size_t end = std::min(from + std::min(bytes, kAheadBytes), pending.capacity());
  for (size_t at = from; at < end; at += 64) {
#ifdef __x86_64__
    // The builtin asks only to read here, unless the whole build is for newer processors.
    asm volatile("prefetchw (%0)" : : "r"(pending.data() + at));
#else
    __builtin_prefetch(pending.data() + at, 1);
#endif
  }
}

}  // namespace

absl::Status CheckInput(const InputSpec& input) {
  WEIR_RETURN_IF_ERROR(Blame(CheckEncoding(input.encoding), "encoding"));
  if (!input.records.empty()) {
    WEIR_RETURN_IF_ERROR(Blame(FieldPath::Parse(input.records).status(), "records"));
    if (input.format == InputFormat::kCsv || input.format == InputFormat::kLines) {
      return Blame(UsageError("it is for JSON documents"), "records");
    }
  }
  const auto delimiter = static_cast<unsigned char>(input.delimiter);
  if (delimiter == '"' || delimiter == '\n' || delimiter == '\r' || delimiter >= 0x80) {
    return Blame(UsageError("it must be an ASCII character, and no quote or line end"),
                 "delimiter");
  }
  if (input.decimal != 0 && input.decimal != '.' && input.decimal != ',') {
    return Blame(UsageError("it must be a point or a comma"), "decimal");
  }
  return absl::OkStatus();
}

Producer::Stream::Stream(std::shared_ptr<Engine::Core> core, const ProducerOptions& options,
                         const Progress& progress)
    : core_(std::move(core)),
      machine_(core_->machine()),
      origin_(std::make_shared<Origin>(
          Origin{options.name, options.live, !options.id.empty(),
                 options.lines_are_events && options.input.format == InputFormat::kLines})),
      input_(options.input),
      prompt_(options.prompt),
      splitter_(options.name, options.input, machine_.plan->events.fields, &machine_.buffers),
      now_(machine_.Now()) {
  origin_->progress = progress;
  origin_->progress.position.ended = false;
  origin_->lines = progress.position.lines;
  origin_->repeats_reject = progress.next_is_rejected;
  if (options.replays) {
    splitter_.DropUpTo(progress.position.offset);
  } else {
    splitter_.SkipTo(progress.position.offset);
  }
  WindowClock& clock = machine_.window_clock;
  if (machine_.plan->closing == Closing::kWatermarks) {
    origin_->source = &clock.watermarks().Join(options.source, now_);
    if (!options.live) clock.watermarks().Hold(*origin_->source);
    if (options.latest_time)
      clock.watermarks().Deliver(*origin_->source, absl::ToUnixMillis(*options.latest_time));
  } else if (machine_.plan->closing == Closing::kClock && !options.live) {
    clock.HoldStart();
    machine_.advisor.Warn(
        "without --time, a file arrives all at once and is one window; name the field that holds "
        "the events' time with --time");
  }
}

std::optional<absl::Time> Producer::Stream::latest_time() {
  const Lock lock(mutex_);
  if (ended_ || origin_->source == nullptr) return std::nullopt;
  const Millis latest = machine_.window_clock.watermarks().Deliver(*origin_->source, kDistantPast);
  return latest == kDistantPast ? std::nullopt : std::optional(absl::FromUnixMillis(latest));
}

absl::Status Producer::Stream::Choose(Takes takes) {
  if (takes_ != Takes::kAnything) {
    return absl::FailedPreconditionError(
        "a producer takes bytes, events or values, but only one of the three");
  }
  if (takes != Takes::kBytes && splitter_.left_to_drop() > 0) {
    return absl::FailedPreconditionError("a producer that replays takes only bytes");
  }
  takes_ = takes;
  if (takes == Takes::kValues) {
    splitter_.SetFramer(NewWholeFramer(PlainFormat(Syntax::kValues)));
  } else if (takes == Takes::kEvents || input_.format == InputFormat::kLines) {
    splitter_.SetFramer(NewLineFramer(PlainFormat(Syntax::kJsonLines)));
  } else {
    unpacker_.emplace(input_.encoding);
  }
  return absl::OkStatus();
}

absl::Status Producer::Stream::MakeRoom(Patience patience, Lock& lock) {
  Dispatcher& dispatcher = machine_.dispatcher;
  if (dispatcher.full()) [[unlikely]] {
    // A source that is held back is not silent.
    Watermarks& watermarks = machine_.window_clock.watermarks();
    Watermarks::Source* const source = ended_ ? nullptr : origin_->source;
    if (source != nullptr) watermarks.Hold(*source);
    if (patience == Patience::kWait) {
      lock.unlock();
      dispatcher.WaitForRoom();
      lock.lock();
    }
    if (source != nullptr && !ended_) watermarks.Release(*source, machine_.Now());
    if (patience == Patience::kTry && !ended_) return TryLater();
  }
  if (dispatcher.stopped()) return dispatcher.status();
  if (ended_) return absl::FailedPreconditionError("the producer is closed");
  if (machine_.plan->closing == Closing::kNothing) return absl::OkStatus();
  const Millis now = machine_.Now();
  if (machine_.plan->closing == Closing::kClock && now >= pane_end_) {
    WEIR_RETURN_IF_ERROR(Cut(Urgency::kNow));
    pane_end_ = machine_.plan->grid.PaneAt(now).end;
  }
  now_ = now;
  return absl::OkStatus();
}

inline absl::Status Producer::Stream::Begin(Takes takes, Patience patience, Lock& lock) {
  WEIR_RETURN_IF_ERROR(MakeRoom(patience, lock));
  return takes == takes_ ? absl::OkStatus() : Choose(takes);
}

inline absl::Status Producer::Stream::Finish(Token token) {
  const size_t pending = splitter_.pending().size();
  if (token) marks_.push_back({token, splitter_.offset() + pending});
  if (pending >= machine_.options.block_bytes) WEIR_RETURN_IF_ERROR(Cut(Urgency::kWhenWorthIt));
  if (prompt_ && !std::exchange(lingering_, true)) core_->Linger(shared_from_this());
  return absl::OkStatus();
}

absl::Status Producer::Stream::PushBytes(std::string_view bytes, Token token, Patience patience) {
  Lock lock(mutex_);
  WEIR_RETURN_IF_ERROR(Begin(Takes::kBytes, patience, lock));
  input_bytes_ += bytes.size();
  if (!bytes.empty()) in_line_ = !bytes.ends_with('\n');
  pushing_ = true;
  stopwatch_.Lap();
  const auto add = [&](std::string_view text) { return AddText(text, patience, lock); };
  absl::Status status = unpacker_ ? unpacker_->Add(bytes, add) : add(bytes);
  seconds_ += stopwatch_.Lap();
  pushing_ = false;
  if (ended_) return status;
  return status.ok() ? Finish(token) : Fail(status);
}

absl::Status Producer::Stream::AddText(std::string_view text, Patience patience, Lock& lock) {
  const size_t block_bytes = machine_.options.block_bytes;
  while (!text.empty()) {
    ByteBuffer& pending = splitter_.pending();
    const size_t room = pending.size() < block_bytes ? block_bytes - pending.size() : block_bytes;
    pending.Append(text.substr(0, room));
    text.remove_prefix(std::min(room, text.size()));
    if (pending.size() < block_bytes) break;
    WEIR_RETURN_IF_ERROR(Cut(Urgency::kWhenWorthIt));
    if (patience == Patience::kTry) continue;
    seconds_ += stopwatch_.Lap();
    WEIR_RETURN_IF_ERROR(MakeRoom(patience, lock));
    stopwatch_.Lap();
  }
  return absl::OkStatus();
}

absl::Status Producer::Stream::PushEvent(std::string_view json, Token token, Patience patience) {
  Lock lock(mutex_);
  if (origin_->lines_are_events && (in_line_ || splitter_.left_to_drop() > 0))
    return absl::FailedPreconditionError("an event can be pushed only between lines");
  WEIR_RETURN_IF_ERROR(
      Begin(origin_->lines_are_events ? Takes::kBytes : Takes::kEvents, patience, lock));
  input_bytes_ += json.size();
  json = WithoutLineEnd(json);
  if (json.size() > kMaxEventBytes) {
    return SubmitSingle(
        {.skipped_bytes = json.size(), .skipped_lines = 1, .faults = {OversizeFault(0, json)}},
        token);
  }
  // A line could not carry these: one would be split, and the other skipped.
  if (json.find('\n') != std::string_view::npos ||
      (!json.starts_with('{') && Trimmed(json).empty())) {
    Block block{.format = PlainFormat(Syntax::kJsonEvent)};
    block.text.Append(json);
    return SubmitSingle(std::move(block), token);
  }
  ByteBuffer& pending = splitter_.pending();
  PrefetchRoom(pending, json.size());
  pending.Append(json);
  pending.Append('\n');
  return Finish(token);
}

absl::Status Producer::Stream::PushValues(std::span<const Value> values, Token token,
                                          Patience patience) {
  const size_t wanted = machine_.plan->events.fields.size();
  if (values.size() != wanted)
    return UsageError("the job has ", wanted, " fields, not ", values.size());
  Lock lock(mutex_);
  WEIR_RETURN_IF_ERROR(Begin(Takes::kValues, patience, lock));
  size_t bytes = 1;
  for (const Value& value : values) bytes += PackedBytes(value);
  input_bytes_ += bytes;
  if (bytes > kMaxEventBytes) {
    const Value& largest =
        *std::max_element(values.begin(), values.end(), [](const Value& left, const Value& right) {
          return left.text().size() < right.text().size();
        });
    return SubmitSingle(
        {.skipped_bytes = bytes, .skipped_lines = 1, .faults = {OversizeFault(0, largest.text())}},
        token);
  }
  ByteBuffer& pending = splitter_.pending();
  char* to = pending.Reserve(bytes);
  PrefetchRoom(pending, bytes);
  for (const Value& value : values) to = PackPushedValue(value, to);
  *to++ = 0;
  pending.SetEnd(to);
  return Finish(token);
}

absl::Status Producer::Stream::SubmitSingle(Block block, Token token) {
  WEIR_RETURN_IF_ERROR(Cut(Urgency::kNow));
  block.input_offset = splitter_.offset();
  splitter_.SkipTo(block.input_offset + block.text.size() + 1);
  if (token) marks_.push_back({token, splitter_.offset()});
  Submit({.block = std::move(block), .single = true});
  return absl::OkStatus();
}

uint64_t Producer::Stream::Skip() {
  const Lock lock(mutex_);
  if (ended_ || splitter_.left_to_drop() == 0 || takes_ != Takes::kBytes) return 0;
  if ((unpacker_ && !unpacker_->passes_through()) || !Cut(Urgency::kNow).ok()) return 0;
  const uint64_t left = splitter_.left_to_drop();
  const size_t pending = splitter_.pending().size();
  const std::shared_ptr<const Format> format = splitter_.SplittableFormat();
  // An array may end before the position, and the framer has to see that.
  if (left < pending || format == nullptr || format->syntax == Syntax::kJsonElements) return 0;
  splitter_.SkipTo(splitter_.offset() + left);
  return left - pending;
}

absl::Status Producer::Stream::Cut(Urgency urgency) {
  const absl::Status status = splitter_.Cut(urgency, [&](Block block) {
    if (block.breakage && interrupted_) {
      // What was cut off is an event that is not whole, and no more.
      if (const std::string_view rest = splitter_.Unfinished(); !rest.empty()) {
        block.faults.push_back(
            {block.text.size(), Reason::kSyntax, "the input was interrupted", std::string(rest)});
      }
      block.breakage.reset();
    }
    broken_ = broken_ || block.breakage.has_value();
    Submit({.block = std::move(block)});
  });
  if (!status.ok()) return Fail(status);
  // A token whose events have all gone ahead.
  if (!marks_.empty() && urgency != Urgency::kWhenWorthIt &&
      marks_.front().offset <= splitter_.SettledOffset()) {
    Submit({.block = {.input_offset = splitter_.offset()}});
  }
  return broken_ ? machine_.dispatcher.WaitFor(last_job_) : absl::OkStatus();
}

void Producer::Stream::Submit(Delivery delivery) {
  delivery.origin = origin_;
  delivery.now = now_;
  delivery.input_bytes = std::exchange(input_bytes_, 0);
  if (splitter_.left_to_drop() > 0) delivery.input_bytes = 0;  // The checkpoint has counted them.
  delivery.seconds = std::exchange(seconds_, 0);
  const uint64_t settled = marks_.empty() ? 0 : splitter_.SettledOffset();
  const auto unsettled = std::ranges::upper_bound(marks_, settled, {}, &Mark::offset);
  delivery.marks.assign(marks_.begin(), unsettled);
  marks_.erase(marks_.begin(), unsettled);
  last_job_ = SubmitDelivery(machine_, std::move(delivery), haste_);
}

absl::Status Producer::Stream::Fail(const absl::Status& status) {
  Dispatcher& dispatcher = machine_.dispatcher;
  // In its turn, so that what came before it still leaves by the ports.
  absl::Status named(status.code(), Concat(origin_->name, ": ", status.message()));
  return dispatcher.WaitFor(SubmitAlone(machine_, [named]() mutable { return std::move(named); }));
}

void Producer::Stream::HandOn(bool lingered) {
  const Lock lock(mutex_);
  if (lingered) lingering_ = false;
  if (!ended_ && !machine_.dispatcher.stopped()) Cut(Urgency::kNow).IgnoreError();
}

absl::Status Producer::Stream::End(bool interrupted) {
  Lock lock(mutex_);
  Dispatcher& dispatcher = machine_.dispatcher;
  if (std::exchange(ended_, true)) return dispatcher.status();
  interrupted_ = interrupted_ || interrupted || pushing_;
  // A small file is most likely one of many. If it is still lingering, a tick is due to hasten it.
  constexpr size_t kSmallFileBytes = size_t{16} << 10;
  if (!origin_->live && lingering_ && splitter_.pending().size() < kSmallFileBytes) {
    haste_ = Dispatcher::Haste::kWithOthers;
  }
  absl::Status status = dispatcher.status();
  if (status.ok() && unpacker_ && !pushing_) {
    status = unpacker_->Finish(
        [&](std::string_view text) { return AddText(text, Patience::kTry, lock); });
    status = status.ok() || interrupted_ ? absl::OkStatus() : Fail(status);
  }
  if (status.ok() && takes_ != Takes::kAnything) status = Cut(Urgency::kEndOfInput);
  if (status.ok() && !interrupted_ && takes_ != Takes::kAnything && splitter_.left_to_drop() > 0) {
    status = Fail(absl::DataLossError("it ends before the position that the checkpoint holds"));
  }
  if (!pushing_) unpacker_.reset();
  splitter_.Release();

  // A source that was cut off says nothing about time, so it goes on holding its windows.
  if (!interrupted_) SubmitEnd();
  lock.unlock();
  core_->Forget(shared_from_this());
  return status;
}

void Producer::Stream::SubmitEnd() {
  SubmitClosing(
      machine_,
      [&machine = machine_, origin = origin_, now = machine_.Now()]() -> std::optional<Release> {
        origin->progress.position.ended = true;
        WindowClock& clock = machine.window_clock;
        if (origin->source == nullptr) {
          if (machine.plan->closing == Closing::kClock && !origin->live) clock.ReleaseStart();
          return std::nullopt;
        }
        if (!origin->live) clock.watermarks().Release(*origin->source, now);
        clock.watermarks().Leave(*origin->source, now);
        return clock.Advance(now);
      },
      haste_);
}

}  // namespace weir
