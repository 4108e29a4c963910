// What the case files cannot arrange: a full engine, slow clients, and a stop under load.

#include "weir/http.h"

#include <arpa/inet.h>
#include <gtest/gtest.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include "engine/common/descriptor.h"
#include "engine/common/text.h"

namespace weir {
namespace {

class Client {
 public:
  explicit Client(const std::string& url) : socket_(socket(AF_INET, SOCK_STREAM, 0)) {
    const auto port = static_cast<uint16_t>(std::stoi(url.substr(url.rfind(':') + 1)));
    const sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
    if (connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      socket_ = Descriptor();
    }
  }

  void Send(const std::string& bytes) {
    send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
  }

  bool HearsWithin(int milliseconds) {
    pollfd readable = {socket_.get(), POLLIN, 0};
    return poll(&readable, 1, milliseconds) > 0;
  }

  // Everything, until the server closes the connection.
  std::string Receive() {
    std::string text;
    std::array<char, 4096> piece{};
    for (ssize_t got = 0; (got = recv(socket_.get(), piece.data(), piece.size(), 0)) > 0;) {
      text.append(piece.data(), static_cast<size_t>(got));
    }
    return text;
  }

 private:
  Descriptor socket_;
};

std::string Ask(const std::string& url, const std::string& request, const std::string& body = "") {
  Client client(url);
  client.Send(Concat(request, " HTTP/1.1\r\nHost: test\r\nConnection: close\r\nContent-Length: ",
                     body.size(), "\r\n\r\n", body));
  return client.Receive();
}

int StatusCode(const std::string& response) {
  return response.empty() ? 0 : std::stoi(response.substr(response.find(' ')));
}

std::string Repeated(const std::string& text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

class Http : public testing::Test {
 protected:
  void Start(ListenOptions options = {}) {
    Ports ports = {.rows = [](const Rows&) { return absl::OkStatus(); },
                   .rejects =
                       [this](std::span<const Reject>) {
                         return sink_is_stuck_ ? TryLater() : absl::OkStatus();
                       }};
    engine_ = Engine::Start({}, std::move(ports), {.workers = 2, .block_bytes = 256}).value();
    options.address = "127.0.0.1:0";
    listener_ = HttpListener::Start(*engine_, options).value();
  }

  std::string Post(const std::string& body) { return Ask(listener_->url(), "POST /", body); }

  Counters Finish() {
    listener_->Stop();
    EXPECT_EQ(engine_->Close(), absl::OkStatus());
    return engine_->counters();
  }

  std::atomic<bool> sink_is_stuck_ = false;
  std::unique_ptr<Engine> engine_;
  std::unique_ptr<HttpListener> listener_;
};

TEST_F(Http, AFullEngineTakesNoneOfARequest) {
  Start();
  sink_is_stuck_ = true;
  const std::string body = "oops\n" + Repeated("{}\n", 1000);
  uint64_t taken = 0;
  std::string response;
  while (StatusCode(response = Post(body)) == 200 && taken < 10'000) ++taken;
  sink_is_stuck_ = false;
  EXPECT_EQ(StatusCode(response), 503);
  EXPECT_NE(response.find("Retry-After: 1\r\n"), std::string::npos);
  ASSERT_TRUE(engine_->Sync().ok());
  EXPECT_EQ(StatusCode(Post(body)), 200);
  EXPECT_EQ(Finish().events, (taken + 1) * 1001);
}

TEST_F(Http, StoppingUnderLoadCountsExactlyWhatWasAcknowledged) {
  Start();
  std::atomic<uint64_t> taken = 0;
  std::vector<std::thread> senders(4);
  for (std::thread& sender : senders) {
    sender = std::thread([&] {
      for (int sent = 0; sent < 500; ++sent) {
        const int code = StatusCode(Post(Repeated("{}\n", 99) + "{}"));
        if (code == 0) break;
        if (code == 200) ++taken;
      }
    });
  }
  for (int i = 0; i < 10'000 && taken < 50; ++i) poll(nullptr, 0, 1);
  const Counters counters = Finish();
  for (std::thread& sender : senders) sender.join();
  EXPECT_GE(taken, 50U);
  EXPECT_EQ(counters.grouped, taken * 100);
}

TEST_F(Http, ATrickleIsCutOffAndNotTaken) {
  Start({.timeout = absl::Milliseconds(100)});
  for (const char* start : {"POST / HTTP/1.1\r\nX: ",
                            "POST / HTTP/1.1\r\nHost: test\r\nContent-Length: 99999\r\n\r\n{}\n"}) {
    Client client(listener_->url());
    client.Send(start);
    int bytes = 0;
    while (!client.HearsWithin(10) && ++bytes < 3000) client.Send("x");
    ASSERT_LT(bytes, 3000);
    EXPECT_EQ(client.Receive(), "");
  }
  EXPECT_EQ(Finish().events, 0U);
}

TEST_F(Http, NoBodyStopsTheEngineOrSpoilsTheNext) {
  Start();
  const std::vector<std::string> pieces = {"{",  "}",  "[", "]",    "\"",       ",",
                                           "\n", "\\", "1", "\xFF", "\x1F\x8B", "\xFF\xFE"};
  std::mt19937 random(7);
  for (int round = 0; round < 400; ++round) {
    std::string body;
    for (size_t n = random() % 10; n > 0; --n) body += pieces[random() % pieces.size()];
    ASSERT_TRUE(engine_->Sync().ok());
    const Counters before = engine_->counters();
    const int code = StatusCode(Post(body));
    ASSERT_TRUE(code == 200 || code == 400) << body;
    ASSERT_TRUE(engine_->Sync().ok()) << body;
    const Counters after = engine_->counters();
    ASSERT_TRUE(code == 200 || after.events == before.events) << body;
    ASSERT_EQ(StatusCode(Post("{}")), 200);
    ASSERT_TRUE(engine_->Sync().ok());
    ASSERT_EQ(engine_->counters().grouped, after.grouped + 1) << body;
  }
}

TEST_F(Http, AStoppedEngineIsUnhealthyAndTakesNothing) {
  Start();
  const auto metrics = MetricsServer::Start(*engine_, "127.0.0.1:0").value();
  EXPECT_EQ(StatusCode(Ask(metrics->url(), "GET /health")), 200);
  engine_->Cancel();
  EXPECT_EQ(StatusCode(Ask(metrics->url(), "GET /health")), 503);
  EXPECT_EQ(StatusCode(Post("{}")), 503);
}

}  // namespace
}  // namespace weir
