#include "scheduler/watermarks.h"

#include <algorithm>
#include <utility>

namespace weir {

Watermarks::Source& Watermarks::Join(const std::string& name, Millis now) {
  const std::lock_guard lock(mutex_);
  Source& source =
      sources_.try_emplace(name, Source{.name = name, .last_heard = now}).first->second;
  ++source.producers;
  return source;
}

void Watermarks::Leave(Source& source, Millis now) {
  const std::lock_guard lock(mutex_);
  if (--source.producers > 0 || source.name.empty()) return;
  last_left_ = now;
  sources_.erase(sources_.find(source.name));
}

void Watermarks::Hold(Source& source) {
  const std::lock_guard lock(mutex_);
  ++source.holds;
}

void Watermarks::Release(Source& source, Millis heard) {
  const std::lock_guard lock(mutex_);
  --source.holds;
  source.last_heard = std::max(source.last_heard, heard);
}

Millis Watermarks::Deliver(Source& source, Millis latest) {
  const std::lock_guard lock(mutex_);
  latest_ = std::max(latest_, latest);
  return std::exchange(source.latest, std::max(source.latest, latest));
}

Millis Watermarks::Least(Millis now, Millis horizon) const {
  const std::lock_guard lock(mutex_);
  Millis least = kDistantFuture;
  Millis all_idle_since = last_left_;
  for (const auto& [name, source] : sources_) {
    const Millis idle_from = source.last_heard + idle_;
    if (source.holds > 0 || now < idle_from) least = std::min(least, source.latest);
    if (least == kDistantPast) break;
    all_idle_since = std::max(all_idle_since, idle_from);
  }
  if (least != kDistantFuture) return Of(least, now);
  const Millis stood = Of(latest_, now);
  if (latest_ == kDistantPast || all_idle_since > now) return stood;
  return std::max(stood, std::min(horizon, Of(latest_ + (now - all_idle_since), now)));
}

Watermarks::Saved Watermarks::Save() const {
  const std::lock_guard lock(mutex_);
  Saved saved{.latest = latest_};
  for (const auto& [name, source] : sources_) saved.sources.emplace(name, source.latest);
  return saved;
}

void Watermarks::Restore(const Saved& saved, Millis now) {
  const std::lock_guard lock(mutex_);
  for (const auto& [name, latest] : saved.sources) {
    sources_[name] = {.name = name, .last_heard = now, .latest = latest};
  }
  latest_ = saved.latest;
  last_left_ = now;
}

}  // namespace weir
