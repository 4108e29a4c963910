#include <algorithm>
#include <chrono>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/connectors/body_lines.h"
#include "engine/connectors/http_server.h"
#include "engine/decode/field_path.h"
#include "weir/http.h"

namespace weir {
namespace {

constexpr unsigned kMostConnections = 512;
constexpr int kMostHttpThreads = 8;
// A busy engine is full for moments at a time, and a 503 costs its client a second.
constexpr std::chrono::milliseconds kFullPatience(200);
constexpr std::chrono::microseconds kFullPause(100);

// Its time does not depend on where they differ.
bool EqualsSecret(std::string_view given, std::string_view secret) {
  volatile size_t difference = given.size() ^ secret.size();
  for (size_t i = 0; i < given.size(); ++i) {
    difference = difference | static_cast<unsigned char>(given[i] ^ secret[i % secret.size()]);
  }
  return difference == 0;
}

bool HasToken(const HttpRequest& request, std::string_view token) {
  constexpr std::string_view kScheme = "Bearer ";
  const std::string_view value = request.header("Authorization");
  return absl::StartsWithIgnoreCase(Absl(value), Absl(kScheme)) &&
         EqualsSecret(Trimmed(value.substr(kScheme.size())), token);
}

std::optional<HttpResponse> RefuseForm(const HttpRequest& request) {
  if (request.method != "POST" && request.method != "PUT") {
    HttpResponse response = Refusal(405, "send events with POST");
    response.headers.emplace_back("Allow", "POST, PUT");
    return response;
  }
  const std::string packing = absl::AsciiStrToLower(Absl(request.header("Content-Encoding")));
  if (!packing.empty() && packing != "identity" && packing != "gzip" && packing != "x-gzip" &&
      packing != "zstd") {
    return Refusal(415, "Content-Encoding may be gzip or zstd");
  }
  const std::string type = absl::AsciiStrToLower(Absl(request.header("Content-Type")));
  for (const char* other : {"msgpack", "protobuf", "multipart/", "text/csv"}) {
    if (absl::StrContains(type, other)) return Refusal(415, "send JSON: lines, or an array");
  }
  return std::nullopt;
}

absl::Status CheckListenOptions(const ListenOptions& options) {
  if (options.certificate.empty() != options.key.empty()) {
    return UsageError("TLS needs both a certificate and its key");
  }
  if (options.max_body_bytes == 0 || options.max_body_bytes > size_t{1} << 30) {
    return UsageError("the limit on a body must be from 1 byte to 1 GiB");
  }
  if (options.timeout < absl::Milliseconds(1) || options.timeout > absl::Hours(24)) {
    return UsageError("the timeout must be from 1ms to 1d");
  }
  return options.records.empty() ? absl::OkStatus() : FieldPath::Parse(options.records).status();
}

class EngineListener final : public HttpListener {
 public:
  EngineListener(ListenOptions options, std::optional<Producer> producer)
      : options_(std::move(options)), producer_(std::move(producer)) {}

  absl::Status Serve(ListeningSocket socket) {
    HttpServer::Options serving = {
        .certificate = options_.certificate,
        .key = options_.key,
        .threads = static_cast<unsigned>(std::clamp(AvailableCpus(), 2, kMostHttpThreads)),
        .max_connections = kMostConnections,
        .max_body_bytes = options_.max_body_bytes,
        .timeout = options_.timeout,
        .screen = [this](const HttpRequest& request) { return Screen(request); },
        .answer = [this](const HttpRequest&, ByteBuffer& body) { return Take(body); }};
    WEIR_ASSIGN_OR_RETURN(server_, HttpServer::Start(std::move(socket), std::move(serving)));
    return absl::OkStatus();
  }

  const std::string& url() const override { return server_->url(); }
  std::map<int, uint64_t> answers() const override { return server_->answers(); }
  void Stop() override { server_->Stop(); }

 private:
  std::optional<HttpResponse> Screen(const HttpRequest& request) const {
    if (options_.token.empty()) {
      // Any page that a browser on this machine shows can post to loopback.
      if (!request.header("Origin").empty()) return Refusal(403, "web pages need a bearer token");
    } else if (!HasToken(request, options_.token)) {
      HttpResponse response = Refusal(401, "the bearer token is missing or wrong");
      response.headers.emplace_back("WWW-Authenticate", "Bearer");
      return response;
    }
    return RefuseForm(request);
  }

  HttpResponse Take(ByteBuffer& body) {
    absl::Status status = BodyToLines(body, options_.records, options_.max_body_bytes);
    if (!status.ok()) {
      return Refusal(absl::IsResourceExhausted(status) ? 413 : 400, Std(status.message()));
    }
    if (!body.empty()) status = Push(body.view());
    if (status.ok() && options_.journal != nullptr) status = options_.journal->Sync();
    if (status.ok()) return {};
    return Refusal(503, IsTryLater(status) ? "the engine is full" : "the engine has stopped");
  }

  absl::Status Push(std::string_view lines) {
    const std::scoped_lock lock(mutex_);
    while (true) {
      absl::Status status =
          producer_ ? producer_->TryPush(lines) : options_.journal->TryPush(lines);
      if (!IsTryLater(status)) {
        full_since_.reset();
        return status;
      }
      const auto now = std::chrono::steady_clock::now();
      if (!full_since_) full_since_ = now;
      if (now - *full_since_ >= kFullPatience) return status;
      std::this_thread::sleep_for(kFullPause);
    }
  }

  const ListenOptions options_;
  std::mutex mutex_;
  /// Unless there is a journal.
  std::optional<Producer> producer_;
  std::optional<std::chrono::steady_clock::time_point> full_since_;
  /// Last, since its threads use the rest.
  std::unique_ptr<HttpServer> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<HttpListener>> HttpListener::Start(Engine& engine,
                                                                  const ListenOptions& options) {
  WEIR_RETURN_IF_ERROR(CheckListenOptions(options));
  absl::StatusOr<ListeningSocket> socket =
      Listen(options.address, options.token.empty() ? Reach::kLoopbackOnly : Reach::kAnywhere);
  if (absl::IsPermissionDenied(socket.status())) {
    return UsageError(socket.status().message(),
                      ", which needs a bearer token: set WEIR_TOKEN, or give --token-file");
  }
  WEIR_RETURN_IF_ERROR(socket.status());
  std::optional<Producer> producer;
  if (options.journal == nullptr) {
    WEIR_ASSIGN_OR_RETURN(producer, engine.NewProducer({.name = socket->address,
                                                        .source = socket->address,
                                                        .input = {.format = InputFormat::kLines}}));
  }
  auto listener = std::make_unique<EngineListener>(options, std::move(producer));
  WEIR_RETURN_IF_ERROR(listener->Serve(*std::move(socket)));
  return listener;
}

}  // namespace weir
