#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "weir/engine.h"

// An engine's HTTP ports. Link weir::connectors. Each serves on threads of its own from Start()
// until it is destroyed, and its engine must outlive it. Start() fails with InvalidArgument if an
// option is wrong, and otherwise if the address cannot be had.

namespace weir {

/// Takes events for an engine, and keeps them until a checkpoint holds them. See restartable.h.
/// Safe from any thread.
class Journal {
 public:
  virtual ~Journal() = default;

  /// As Producer::TryPush(), for whole lines of JSON.
  virtual absl::Status TryPush(std::string_view lines) = 0;
  /// Once it has returned OK, no crash loses what was pushed before it.
  virtual absl::Status Sync() = 0;
};

struct ListenOptions {
  /// `HOST:PORT` or `[IPv6]:PORT`. Port 0 takes a free one.
  std::string address;
  /// Requests must carry it as `Authorization: Bearer TOKEN`. Required beyond loopback.
  std::string token;
  /// A certificate chain and its key, as PEM text. With them the port speaks TLS.
  std::string certificate;
  std::string key;
  /// The path of the array that holds the events, inside each body.
  std::string records;
  /// Of one body, as sent and once unpacked.
  size_t max_body_bytes = size_t{16} << 20;
  /// How long a client has for a request's headers, again for its body, and to sit idle.
  absl::Duration timeout = absl::Seconds(30);
  /// With it, a request is durable before it is answered. It outlives the listener.
  Journal* journal = nullptr;
};

/// Pushes the events of POST and PUT requests into an engine, as one source. A request is taken
/// whole, and answered with 200, or not at all. No request can stop the engine.
class HttpListener {
 public:
  static absl::StatusOr<std::unique_ptr<HttpListener>> Start(Engine& engine,
                                                             const ListenOptions& options);
  virtual ~HttpListener() = default;

  /// With the port that was taken.
  virtual const std::string& url() const = 0;
  /// How many requests got each status code.
  virtual std::map<int, uint64_t> answers() const = 0;

  /// Takes no more requests, and sends the answers to those that it took. Its source stays open as
  /// long as the listener does, so close the engine next.
  virtual void Stop() = 0;
};

/// Serves `/metrics` for Prometheus, and `/health`, which is 200 until the engine fails.
class MetricsServer {
 public:
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(const Engine& engine,
                                                              const std::string& address);
  /// For a job of many engines, which is healthy for as long as it runs. `counters` is called from
  /// any thread.
  static absl::StatusOr<std::unique_ptr<MetricsServer>> Start(std::function<Counters()> counters,
                                                              const std::string& address);
  virtual ~MetricsServer() = default;

  virtual const std::string& url() const = 0;
  /// Adds the listener's answers to the metrics. It must outlive the server.
  virtual void CountAnswersOf(const HttpListener& listener) = 0;
};

}  // namespace weir
