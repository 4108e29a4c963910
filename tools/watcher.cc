#include "tools/watcher.h"

#include <sys/signalfd.h>
#include <unistd.h>

#include <csignal>
#include <utility>

#include "absl/time/clock.h"
#include "engine/common/descriptor.h"
#include "tools/console.h"

namespace weir::cli {
namespace {

constexpr absl::Duration kTick = absl::Milliseconds(200);

sigset_t EndingSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  return signals;
}

void ChangeMask(int how) {
  const sigset_t signals = EndingSignals();
  pthread_sigmask(how, &signals, nullptr);
}

}  // namespace

void Watcher::HoldSignals() { ChangeMask(SIG_BLOCK); }

void Watcher::ReleaseSignals() { ChangeMask(SIG_UNBLOCK); }

Watcher::Watcher(Callbacks callbacks) : callbacks_(std::move(callbacks)) {
  HoldSignals();
  thread_ = std::thread([this] { Watch(); });
}

Watcher::~Watcher() {
  done_.Raise();
  thread_.join();
}

void Watcher::Watch() {
  const sigset_t ending = EndingSignals();
  const Descriptor signals(signalfd(-1, &ending, SFD_CLOEXEC | SFD_NONBLOCK));
  // `timeout` and service managers signal both the process and its group, which is one request.
  constexpr absl::Duration kOneRequest = absl::Milliseconds(500);
  absl::Time first = absl::InfiniteFuture();
  while (!done_.Wait(kTick, signals.get())) {
    signalfd_siginfo signal{};
    if (read(signals.get(), &signal, sizeof signal) <= 0) {
      if (callbacks_.tick) callbacks_.tick();
    } else if (!callbacks_.interrupt || absl::Now() - first > kOneRequest) {
      EndProgress();
      if (callbacks_.before_exit) callbacks_.before_exit();
      _exit(128 + static_cast<int>(signal.ssi_signo));
    } else if (first == absl::InfiniteFuture()) {
      first = absl::Now();
      signal_ = static_cast<int>(signal.ssi_signo);
      callbacks_.interrupt();
    }
  }
}

}  // namespace weir::cli
