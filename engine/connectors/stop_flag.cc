#include "weir/stop_flag.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <array>
#include <cerrno>

namespace weir {

StopFlag::StopFlag() : descriptor_(eventfd(0, EFD_CLOEXEC)) {}

StopFlag::~StopFlag() { close(descriptor_); }

void StopFlag::Raise() {
  raised_ = true;
  eventfd_write(descriptor_, 1);
}

bool StopFlag::Wait(absl::Duration timeout, int readable) const {
  std::array<pollfd, 2> watched = {{{descriptor_, POLLIN, 0}, {readable, POLLIN, 0}}};
  const timespec limit = absl::ToTimespec(timeout);
  const timespec* until = timeout == absl::InfiniteDuration() ? nullptr : &limit;
  while (ppoll(watched.data(), watched.size(), until, nullptr) < 0 && errno == EINTR) {
  }
  return raised();
}

}  // namespace weir
