#include "engine/connectors/http_client.h"

#include <curl/curl.h>

#include <array>
#include <cstdlib>
#include <deque>
#include <new>

#include "absl/strings/ascii.h"
#include "absl/strings/str_format.h"
#include "engine/connectors/shared_library.h"

#define WEIR_CURL(function) WEIR_LOADED(CurlLibrary(), curl_##function)

namespace weir {
namespace {

constexpr size_t kLongestAnswerBytes = size_t{4} << 20;

const SharedLibrary& CurlLibrary() {
  static const SharedLibrary library("libcurl.so.4");
  return library;
}

size_t KeepAnswer(char* bytes, size_t /*one*/, size_t size, void* exchange) noexcept {
  std::string& answer = static_cast<HttpExchange*>(exchange)->answer;
  return answer.append(bytes, size).size() > kLongestAnswerBytes ? 0 : size;
}

class Transfer {
 public:
  Transfer(CURLM* multi, HttpExchange& exchange) : multi_(multi), exchange_(exchange) {
    if (easy_ == nullptr) throw std::bad_alloc();
    exchange.status = 0;
    exchange.answer.clear();
    exchange.is_hopeless = false;
    headers_ = WEIR_CURL(slist_append)(headers_, "Expect:");
    for (const std::string& header : exchange.headers)
      headers_ = WEIR_CURL(slist_append)(headers_, header.c_str());
    Set(CURLOPT_URL, exchange.url.c_str());
    Set(CURLOPT_HTTPHEADER, headers_);
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_TIMEOUT_MS, std::max<long>(1, absl::ToInt64Milliseconds(exchange.timeout)));
    Set(CURLOPT_WRITEFUNCTION, &KeepAnswer);
    Set(CURLOPT_WRITEDATA, &exchange);
    Set(CURLOPT_PRIVATE, this);
    if (exchange.url.starts_with("http:")) Set(CURLOPT_PROXY, "");
    if (const char* const certificates = std::getenv("SSL_CERT_FILE"))
      Set(CURLOPT_CAINFO, certificates);
    if (!exchange.body.empty()) {
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(exchange.body.size()));
      Set(CURLOPT_POSTFIELDS, exchange.body.data());
    }
    WEIR_CURL(multi_add_handle)(multi_, easy_);
  }
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;

  ~Transfer() {
    WEIR_CURL(multi_remove_handle)(multi_, easy_);
    WEIR_CURL(easy_cleanup)(easy_);
    WEIR_CURL(slist_free_all)(headers_);
  }

  void Finish(CURLcode result) {
    long status = 0;
    WEIR_CURL(easy_getinfo)(easy_, CURLINFO_RESPONSE_CODE, &status);
    exchange_.status = result == CURLE_OK ? static_cast<int>(status) : 0;
    if (result != CURLE_OK) exchange_.answer = WEIR_CURL(easy_strerror)(result);
    exchange_.is_hopeless = result == CURLE_PEER_FAILED_VERIFICATION ||
                            result == CURLE_SSL_CACERT_BADFILE || result == CURLE_URL_MALFORMAT ||
                            result == CURLE_UNSUPPORTED_PROTOCOL;
  }

 private:
  template <class Setting>
  void Set(CURLoption option, Setting setting) {
    WEIR_CURL(easy_setopt)(easy_, option, setting);
  }

  CURLM* multi_;
  HttpExchange& exchange_;
  CURL* easy_ = WEIR_CURL(easy_init)();
  curl_slist* headers_ = nullptr;
};

}  // namespace

absl::Status HttpClient::Load() {
  if (!CurlLibrary().status().ok()) return CurlLibrary().status();
  static const CURLcode started = WEIR_CURL(global_init)(CURL_GLOBAL_DEFAULT);
  return started == CURLE_OK ? absl::OkStatus() : absl::InternalError("libcurl failed to start");
}

HttpClient::HttpClient() : multi_(WEIR_CURL(multi_init)()) {
  if (multi_ == nullptr) throw std::bad_alloc();
}

HttpClient::~HttpClient() { WEIR_CURL(multi_cleanup)(multi_); }

void HttpClient::Run(HttpExchange& exchange) { Run(std::array{&exchange}); }

void HttpClient::Run(std::span<HttpExchange* const> exchanges) {
  constexpr int kLongestWaitMillis = 1000;
  std::deque<Transfer> transfers;
  for (HttpExchange* const exchange : exchanges) transfers.emplace_back(multi_, *exchange);
  int running = 0;
  while (WEIR_CURL(multi_perform)(multi_, &running) == CURLM_OK && running > 0) {
    WEIR_CURL(multi_poll)(multi_, nullptr, 0, kLongestWaitMillis, nullptr);
  }
  int left = 0;
  while (const CURLMsg* const done = WEIR_CURL(multi_info_read)(multi_, &left)) {
    void* transfer = nullptr;
    WEIR_CURL(easy_getinfo)(done->easy_handle, CURLINFO_PRIVATE, &transfer);
    static_cast<Transfer*>(transfer)->Finish(done->data.result);
  }
}

std::string PercentEncoded(std::string_view text) {
  std::string encoded;
  for (const char byte : text) {
    if (absl::ascii_isalnum(static_cast<uint8_t>(byte)) ||
        std::string_view("-_.~").find(byte) != std::string_view::npos) {
      encoded.push_back(byte);
    } else {
      absl::StrAppendFormat(&encoded, "%%%02X", static_cast<uint8_t>(byte));
    }
  }
  return encoded;
}

}  // namespace weir
