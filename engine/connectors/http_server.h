#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "aggregators/byte_buffer.h"
#include "engine/connectors/listening_socket.h"

namespace weir {

struct HttpRequest {
  std::string_view method;
  std::string_view path;
  /// The value of a header, or nothing.
  std::function<std::string_view(const char* name)> header;
};

struct HttpResponse {
  int status = 200;
  std::string body;
  const char* content_type = "text/plain; charset=utf-8";
  std::vector<std::pair<const char*, const char*>> headers;
};

/// A response whose body is `reason`. A 503 says when to try again.
HttpResponse Refusal(int status, std::string_view reason);

/// An HTTP server that bounds what clients can take of its time and memory.
class HttpServer {
 public:
  struct Options {
    /// PEM text, for TLS.
    std::string certificate;
    std::string key;
    unsigned threads = 1;
    unsigned max_connections = 64;
    size_t max_body_bytes = 0;
    /// For a request's headers, again for its body, and between requests.
    absl::Duration timeout = absl::Seconds(30);
    /// Sees the headers. If it answers, the body is not read. Optional.
    std::function<std::optional<HttpResponse>(const HttpRequest&)> screen;
    /// Sees the whole request, and may change its body. Both run on several threads at once.
    std::function<HttpResponse(const HttpRequest&, ByteBuffer& body)> answer;
  };

  static absl::StatusOr<std::unique_ptr<HttpServer>> Start(ListeningSocket socket, Options options);
  virtual ~HttpServer() = default;

  virtual const std::string& url() const = 0;
  /// How many requests got each status code.
  virtual std::map<int, uint64_t> answers() const = 0;
  /// Calls `answer` no more, gives the answers under way a moment to leave, and closes the port.
  virtual void Stop() = 0;
};

}  // namespace weir
