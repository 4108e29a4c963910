#include <utility>

#include "engine/group/stream.h"
#include "weir/engine.h"

namespace weir {
namespace {

constexpr auto kWait = Producer::Stream::Patience::kWait;
constexpr auto kTry = Producer::Stream::Patience::kTry;

}  // namespace

Producer::Producer(std::shared_ptr<Stream> stream) : stream_(std::move(stream)) {}
Producer::Producer(Producer&&) noexcept = default;

Producer& Producer::operator=(Producer&& other) noexcept {
  const Producer old(std::exchange(stream_, std::move(other.stream_)));
  return *this;
}

// A failure here has stopped the engine, which reports it.
Producer::~Producer() {
  if (stream_ != nullptr) Close().IgnoreError();
}

absl::Status Producer::Push(std::string_view bytes, Token token) {
  return stream_->PushBytes(bytes, token, kWait);
}
absl::Status Producer::TryPush(std::string_view bytes, Token token) {
  return stream_->PushBytes(bytes, token, kTry);
}

absl::Status Producer::PushEvent(std::string_view json, Token token) {
  return stream_->PushEvent(json, token, kWait);
}
absl::Status Producer::TryPushEvent(std::string_view json, Token token) {
  return stream_->PushEvent(json, token, kTry);
}

absl::Status Producer::PushValues(std::span<const Value> values, Token token) {
  return stream_->PushValues(values, token, kWait);
}
absl::Status Producer::TryPushValues(std::span<const Value> values, Token token) {
  return stream_->PushValues(values, token, kTry);
}

absl::Status Producer::ReadFrom(int descriptor, int stop_descriptor) {
  return stream_->ReadFrom(descriptor, stop_descriptor);
}

uint64_t Producer::Skip() { return stream_->Skip(); }
std::optional<absl::Time> Producer::latest_time() const { return stream_->latest_time(); }

absl::Status Producer::Close() { return stream_->End(/*interrupted=*/false); }
absl::Status Producer::Interrupt() { return stream_->End(/*interrupted=*/true); }

}  // namespace weir
