#include "engine/kafka/receipts.h"

namespace weir::kafka {

std::shared_ptr<const void> Receipts::Issue(absl::Time now) {
  // So a crash repeats at most this much more of the time that the oldest block has waited.
  constexpr int kShareOfWait = 1024;
  if (issued_.empty() ||
      now - issued_.back().since >= (issued_.back().since - issued_.front().since) / kShareOfWait) {
    issued_.push_back({now});
  }
  std::shared_ptr<const void> receipt = issued_.back().receipt.lock();
  if (receipt == nullptr) issued_.back().receipt = receipt = std::make_shared<bool>();
  return receipt;
}

void Receipts::Collect(Offsets& delivered) {
  for (; !issued_.empty() && issued_.front().receipt.expired(); issued_.pop_front()) {
    for (const auto& [slot, offset] : issued_.front().offsets) delivered[slot] = offset;
  }
}

}  // namespace weir::kafka
