#pragma once

#include <algorithm>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "engine/pipeline/work.h"

namespace weir::pipeline {

/// Keeps the receipts of events until an engine has let them go, and then for as long as any row
/// that it gave before is under way. Safe from any thread.
class ReceiptRelay {
 public:
  /// Gives the token for the last of those events.
  uint64_t Keep(std::vector<Receipt> receipts) {
    const std::scoped_lock lock(mutex_);
    // Blocks that share their receipts need only the last one's place.
    if (!kept_.empty() && kept_.back().receipts == receipts) kept_.pop_back();
    kept_.push_back({++last_token_, std::move(receipts)});
    return last_token_;
  }

  Receipt ForRows() {
    const std::scoped_lock lock(mutex_);
    std::erase_if(under_way_, [](const auto& bag) { return bag.expired(); });
    auto bag = std::make_shared<std::vector<Receipt>>();
    under_way_.push_back(bag);
    return bag;
  }

  void Release(uint64_t token) {
    const std::scoped_lock lock(mutex_);
    const auto end = std::ranges::upper_bound(kept_, token, {}, &Kept::token);
    const Receipt all = std::make_shared<std::vector<Kept>>(kept_.begin(), end);
    kept_.erase(kept_.begin(), end);
    for (const auto& each : under_way_) {
      if (const auto bag = each.lock()) bag->push_back(all);
    }
  }

 private:
  struct Kept {
    uint64_t token = 0;
    std::vector<Receipt> receipts;
  };

  std::mutex mutex_;
  uint64_t last_token_ = 0;
  std::deque<Kept> kept_;
  std::vector<std::weak_ptr<std::vector<Receipt>>> under_way_;
};

}  // namespace weir::pipeline
