#include "engine/connectors/http_server.h"

#include <microhttpd.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/connectors/shared_library.h"
#include "weir/config.h"

namespace weir {
namespace {

using SteadyClock = std::chrono::steady_clock;

// All the bodies that are on their way in may take this many times the limit of one.
constexpr size_t kBufferedBodies = 16;
// Half of it is the most that one read from a socket takes.
constexpr size_t kConnectionBytes = size_t{128} << 10;
constexpr std::chrono::seconds kLastAnswersWait(2);

const SharedLibrary& Microhttpd() {
  static const SharedLibrary library("libmicrohttpd.so.12");
  return library;
}

class MicrohttpdServer final : public HttpServer {
 public:
  explicit MicrohttpdServer(Options options) : options_(std::move(options)) {}
  ~MicrohttpdServer() override { Stop(); }

  absl::Status Serve(ListeningSocket socket) {
    const bool tls = !options_.certificate.empty();
    url_ = Concat(tls ? "https://" : "http://", socket.address);
    std::vector<MHD_OptionItem> items = {
        {MHD_OPTION_LISTEN_SOCKET, socket.socket.Release(), nullptr},
        {MHD_OPTION_CONNECTION_LIMIT, options_.max_connections, nullptr},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT, kConnectionBytes, nullptr},
        {MHD_OPTION_NOTIFY_CONNECTION, reinterpret_cast<intptr_t>(&OnConnection), this},
        {MHD_OPTION_NOTIFY_COMPLETED, reinterpret_cast<intptr_t>(&OnCompleted), this}};
    if (options_.threads > 1) items.push_back({MHD_OPTION_THREAD_POOL_SIZE, options_.threads});
    if (tls) {
      items.push_back({MHD_OPTION_HTTPS_MEM_CERT, 0, options_.certificate.data()});
      items.push_back({MHD_OPTION_HTTPS_MEM_KEY, 0, options_.key.data()});
      items.push_back({MHD_OPTION_HTTPS_PRIORITIES, 0, priorities_.data()});
    }
    items.push_back({MHD_OPTION_END, 0, nullptr});
    const unsigned flags = MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC | (tls ? MHD_USE_TLS : 0);
    daemon_ =
        WEIR_LOADED(Microhttpd(), MHD_start_daemon)(flags, 0, nullptr, nullptr, &OnRequest, this,
                                                    MHD_OPTION_ARRAY, items.data(), MHD_OPTION_END);
    if (daemon_ == nullptr) {
      return tls ? UsageError("the certificate and key are not a matching pair in PEM form")
                 : absl::InternalError(Concat("cannot serve ", url_));
    }
    timekeeper_ = std::thread([this] { CutOffSlowClients(); });
    return absl::OkStatus();
  }

  const std::string& url() const override { return url_; }

  std::map<int, uint64_t> answers() const override {
    const std::scoped_lock lock(mutex_);
    return answers_;
  }

  void Stop() override {
    if (daemon_ == nullptr) return;
    {
      std::unique_lock lock(mutex_);
      stopping_ = true;
      changed_.notify_all();
      changed_.wait_for(lock, kLastAnswersWait, [this] { return answering_ == 0; });
    }
    timekeeper_.join();
    WEIR_LOADED(Microhttpd(), MHD_stop_daemon)(std::exchange(daemon_, nullptr));
  }

 private:
  struct Exchange {
    ByteBuffer body;
    /// Its share of `buffered_bytes_`.
    size_t received = 0;
    bool is_lent = false;
    /// Decided while the body was coming, and sent after it.
    std::optional<HttpResponse> refusal;
    bool answering = false;
  };

  static MHD_Result OnRequest(void* self, MHD_Connection* connection, const char* path,
                              const char* method, const char* /*version*/, const char* data,
                              size_t* size, void** state) {
    auto& server = *static_cast<MicrohttpdServer*>(self);
    const HttpRequest request = {method, path, [&server, connection](const char* name) {
                                   return server.Header(connection, name);
                                 }};
    try {
      if (*state == nullptr) {
        *state = new Exchange;
        return server.Begin(connection, request, *static_cast<Exchange*>(*state));
      }
      Exchange& exchange = *static_cast<Exchange*>(*state);
      if (*size == 0) return server.Answer(connection, request, exchange);
      server.Receive(exchange, {data, std::exchange(*size, 0)});
      return MHD_YES;
    } catch (const std::exception&) {
      return MHD_NO;  // Closes the connection.
    }
  }

  static void OnCompleted(void* self, MHD_Connection* connection, void** state,
                          MHD_RequestTerminationCode /*why*/) {
    auto& server = *static_cast<MicrohttpdServer*>(self);
    const std::unique_ptr<Exchange> exchange(
        static_cast<Exchange*>(std::exchange(*state, nullptr)));
    if (exchange == nullptr) return;
    server.DropBody(*exchange);
    const std::scoped_lock lock(server.mutex_);
    server.RenewDeadline(connection);
    if (exchange->answering && --server.answering_ == 0 && server.stopping_) {
      server.changed_.notify_all();
    }
  }

  static void OnConnection(void* self, MHD_Connection* connection, void** /*state*/,
                           MHD_ConnectionNotificationCode what) {
    auto& server = *static_cast<MicrohttpdServer*>(self);
    const std::scoped_lock lock(server.mutex_);
    if (what == MHD_CONNECTION_NOTIFY_STARTED) {
      server.clients_[connection].socket = WEIR_LOADED(Microhttpd(), MHD_get_connection_info)(
                                               connection, MHD_CONNECTION_INFO_CONNECTION_FD)
                                               ->connect_fd;
      server.RenewDeadline(connection);
    } else {
      server.clients_.erase(connection);
    }
  }

  std::string_view Header(MHD_Connection* connection, const char* name) const {
    const char* value =
        WEIR_LOADED(Microhttpd(), MHD_lookup_connection_value)(connection, MHD_HEADER_KIND, name);
    return value == nullptr ? "" : value;
  }

  HttpResponse TooLarge() const {
    return Refusal(413,
                   Concat("the body is over the limit of ", options_.max_body_bytes, " bytes"));
  }

  MHD_Result Begin(MHD_Connection* connection, const HttpRequest& request, Exchange& exchange) {
    if (options_.screen) {
      if (auto response = options_.screen(request)) return Send(connection, *std::move(response));
    }
    const uint64_t size = ParseCount(request.header("Content-Length")).value_or(0);
    if (size > options_.max_body_bytes) return Send(connection, TooLarge());
    const std::scoped_lock lock(mutex_);
    if (!spare_bodies_.empty()) {
      exchange.body = std::move(spare_bodies_.back());
      spare_bodies_.pop_back();
      exchange.is_lent = true;
      exchange.body.Reserve(size + 1);
    }
    RenewDeadline(connection);
    return MHD_YES;
  }

  void Receive(Exchange& exchange, std::string_view data) {
    if (exchange.refusal) return;
    exchange.body.Append(data);
    exchange.received += data.size();
    const size_t all_bodies = buffered_bytes_ += data.size();
    if (exchange.body.size() > options_.max_body_bytes) {
      exchange.refusal = TooLarge();
    } else if (all_bodies > kBufferedBodies * options_.max_body_bytes) {
      exchange.refusal = Refusal(503, "too many bodies are on their way in");
    }
    if (exchange.refusal) DropBody(exchange);
  }

  void DropBody(Exchange& exchange) {
    buffered_bytes_ -= std::exchange(exchange.received, 0);
    ByteBuffer body = std::move(exchange.body);
    if (!std::exchange(exchange.is_lent, false)) return;
    body.Clear();
    const std::scoped_lock lock(mutex_);
    spare_bodies_.push_back(std::move(body));
  }

  MHD_Result Answer(MHD_Connection* connection, const HttpRequest& request, Exchange& exchange) {
    {
      const std::scoped_lock lock(mutex_);
      // A client that has been cut off would never learn that its request was taken.
      if (clients_[connection].cut_off) return MHD_NO;
      clients_[connection].deadline = SteadyClock::time_point::max();
      if (stopping_) exchange.refusal = Refusal(503, "shutting down");
      exchange.answering = true;
      ++answering_;
    }
    return Send(connection,
                exchange.refusal ? *exchange.refusal : options_.answer(request, exchange.body));
  }

  MHD_Result Send(MHD_Connection* connection, HttpResponse response) {
    {
      const std::scoped_lock lock(mutex_);
      ++answers_[response.status];
      RenewDeadline(connection);
    }
    MHD_Response* made = WEIR_LOADED(Microhttpd(), MHD_create_response_from_buffer)(
        response.body.size(), response.body.data(), MHD_RESPMEM_MUST_COPY);
    if (made == nullptr) return MHD_NO;
    WEIR_LOADED(Microhttpd(), MHD_add_response_header)(made, "Content-Type", response.content_type);
    for (const auto& [name, value] : response.headers)
      WEIR_LOADED(Microhttpd(), MHD_add_response_header)(made, name, value);
    const MHD_Result queued =
        WEIR_LOADED(Microhttpd(), MHD_queue_response)(connection, response.status, made);
    WEIR_LOADED(Microhttpd(), MHD_destroy_response)(made);
    return queued;
  }

  // Needs the mutex.
  void RenewDeadline(MHD_Connection* connection) {
    const auto client = clients_.find(connection);
    if (client == clients_.end()) return;
    client->second.deadline = SteadyClock::now() + absl::ToChronoMilliseconds(options_.timeout);
  }

  // The library's own timeout starts anew with each byte, so it would never stop a trickle.
  void CutOffSlowClients() {
    const auto pause = absl::ToChronoMicroseconds(std::min(options_.timeout / 4, absl::Seconds(1)));
    std::unique_lock lock(mutex_);
    while (!changed_.wait_for(lock, pause, [this] { return stopping_; })) {
      const SteadyClock::time_point now = SteadyClock::now();
      for (auto& [connection, client] : clients_) {
        if (client.deadline > now || std::exchange(client.cut_off, true)) continue;
        shutdown(client.socket, SHUT_RDWR);
      }
    }
  }

  struct Client {
    int socket = -1;
    SteadyClock::time_point deadline;
    bool cut_off = false;
  };

  Options options_;
  std::string priorities_ = "NORMAL:-VERS-TLS1.1:-VERS-TLS1.0";
  std::string url_;
  MHD_Daemon* daemon_ = nullptr;
  std::thread timekeeper_;
  std::atomic<size_t> buffered_bytes_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::map<MHD_Connection*, Client> clients_;
  std::map<int, uint64_t> answers_;
  /// Lent to requests while there are any, since new memory costs more than the copy into it.
  std::vector<ByteBuffer> spare_bodies_{size_t{2} * options_.threads};
  size_t answering_ = 0;
  bool stopping_ = false;
};

}  // namespace

HttpResponse Refusal(int status, std::string_view reason) {
  HttpResponse response = {status, Concat(reason, "\n")};
  if (status == 503) response.headers.emplace_back("Retry-After", "1");
  return response;
}

absl::StatusOr<std::unique_ptr<HttpServer>> HttpServer::Start(ListeningSocket socket,
                                                              Options options) {
  WEIR_RETURN_IF_ERROR(Microhttpd().status());
  auto server = std::make_unique<MicrohttpdServer>(std::move(options));
  WEIR_RETURN_IF_ERROR(server->Serve(std::move(socket)));
  return server;
}

}  // namespace weir
