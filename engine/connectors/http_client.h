#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"

namespace weir {

struct HttpExchange {
  std::string url;
  std::vector<std::string> headers;
  /// With a body it is a POST, and otherwise a GET.
  std::string body;
  absl::Duration timeout = absl::Seconds(30);

  /// 0 if no whole answer came. `answer` then says why.
  int status = 0;
  std::string answer;
  /// No answer came, and trying again cannot help: a certificate is wrong, for one.
  bool is_hopeless = false;
};

/// HTTP and HTTPS through libcurl. It keeps connections, follows no redirect, sends plain HTTP past
/// any proxy, and trusts the certificates in SSL_CERT_FILE if that is set. For one thread at a
/// time.
class HttpClient {
 public:
  /// Whether libcurl is there. A client needs it.
  static absl::Status Load();

  HttpClient();
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  /// Runs them all at the same time.
  void Run(std::span<HttpExchange* const> exchanges);
  void Run(HttpExchange& exchange);

 private:
  void* multi_;
};

/// `text` as one segment of a URL's path, or one value of a form.
std::string PercentEncoded(std::string_view text);

}  // namespace weir
