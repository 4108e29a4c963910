#include "engine/connectors/google_credentials.h"

#include <openssl/evp.h>
#include <openssl/pem.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/numbers.h"
#include "absl/time/clock.h"
#include "aggregators/json_text.h"
#include "engine/common/descriptor.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/connectors/shared_library.h"
#include "engine/decode/field_finder.h"

#define WEIR_CRYPTO(function) WEIR_LOADED(CryptoLibrary(), function)

namespace weir {
namespace {

constexpr std::string_view kPubSubScope = "https://www.googleapis.com/auth/pubsub";
constexpr int64_t kAssertionSeconds = 3600;

const SharedLibrary& CryptoLibrary() {
  static const SharedLibrary library("libcrypto.so.3");
  return library;
}

absl::StatusOr<std::string> SignRs256(std::string_view pem, std::string_view text) {
  WEIR_RETURN_IF_ERROR(CryptoLibrary().status());
  const std::unique_ptr<BIO, int (*)(BIO*)> source(
      WEIR_CRYPTO(BIO_new_mem_buf)(pem.data(), static_cast<int>(pem.size())),
      WEIR_CRYPTO(BIO_free));
  // Without a callback, an encrypted key would make OpenSSL ask at the terminal.
  pem_password_cb* const no_password = [](char*, int, int, void*) { return -1; };
  const std::unique_ptr<EVP_PKEY, void (*)(EVP_PKEY*)> key(
      WEIR_CRYPTO(PEM_read_bio_PrivateKey)(source.get(), nullptr, no_password, nullptr),
      WEIR_CRYPTO(EVP_PKEY_free));
  const std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context(WEIR_CRYPTO(EVP_MD_CTX_new)(),
                                                                   WEIR_CRYPTO(EVP_MD_CTX_free));
  constexpr size_t kLongestSignatureBytes = 2048;
  size_t size = kLongestSignatureBytes;
  std::string signature(size, '\0');
  if (key == nullptr || context == nullptr ||
      WEIR_CRYPTO(EVP_DigestSignInit)(context.get(), nullptr, WEIR_CRYPTO(EVP_sha256)(), nullptr,
                                      key.get()) != 1 ||
      WEIR_CRYPTO(EVP_DigestSign)(context.get(), reinterpret_cast<uint8_t*>(signature.data()),
                                  &size, reinterpret_cast<const uint8_t*>(text.data()),
                                  text.size()) != 1) {
    return UsageError("the credentials' private_key is not an RSA key in PEM");
  }
  return signature.substr(0, size);
}

std::string InJson(std::string_view text) {
  ByteBuffer json;
  AppendJsonString(text, json);
  return std::string(json.view());
}

std::string EnvironmentOr(const char* name, const std::string& otherwise) {
  const char* const value = std::getenv(name);
  return value == nullptr || *value == '\0' ? otherwise : value;
}

bool FitsAHeader(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return absl::ascii_isgraph(byte); });
}

}  // namespace

std::string JsonTextAt(std::string_view json, std::string_view path) {
  Arena arena;
  JsonReader reader;
  if (json.empty() || reader.Read(arena.Copy(json)) != JsonFault::kNone) return "";
  const std::optional<FoundField> found = FindField(reader, *FieldPath::Parse(path), arena);
  const Value value = found ? reader.Cell(found->token, arena) : Value();
  return value.has_text() && value.kind() != Kind::kJson ? std::string(value.text()) : "";
}

absl::StatusOr<GoogleCredentials> GoogleCredentials::FromJson(std::string_view json) {
  GoogleCredentials credentials;
  credentials.token_url_ = JsonTextAt(json, "token_uri");
  if (credentials.token_url_.empty())
    credentials.token_url_ = "https://oauth2.googleapis.com/token";
  if (!credentials.token_url_.starts_with("https://") &&
      !credentials.token_url_.starts_with("http://")) {
    return UsageError("the credentials' token_uri is not an HTTP address");
  }
  const std::string type = JsonTextAt(json, "type");
  if (type == "service_account") {
    credentials.origin_ = Origin::kServiceAccount;
    credentials.email_ = JsonTextAt(json, "client_email");
    credentials.key_id_ = JsonTextAt(json, "private_key_id");
    credentials.private_key_ = JsonTextAt(json, "private_key");
    WEIR_RETURN_IF_ERROR(credentials.TokenRequest().status());
  } else if (type == "authorized_user") {
    credentials.origin_ = Origin::kUser;
    credentials.refresh_form_ = "grant_type=refresh_token";
    for (const char* const name : {"client_id", "client_secret", "refresh_token"}) {
      absl::StrAppend(&credentials.refresh_form_, "&", name, "=",
                      PercentEncoded(JsonTextAt(json, name)));
    }
    credentials.quota_project_ = JsonTextAt(json, "quota_project_id");
  } else {
    return UsageError(
        "the credentials must be JSON whose type is service_account or authorized_user");
  }
  return credentials;
}

absl::StatusOr<GoogleCredentials> GoogleCredentials::Default() {
  const std::string of_gcloud =
      EnvironmentOr("CLOUDSDK_CONFIG", EnvironmentOr("HOME", "") + "/.config/gcloud") +
      "/application_default_credentials.json";
  const std::string path = EnvironmentOr("GOOGLE_APPLICATION_CREDENTIALS",
                                         access(of_gcloud.c_str(), F_OK) == 0 ? of_gcloud : "");
  // Someone who put the key itself there must not see it in a message.
  if (path.find('{') != std::string::npos)
    return UsageError("GOOGLE_APPLICATION_CREDENTIALS must name a file");
  if (!path.empty()) {
    WEIR_ASSIGN_OR_RETURN(const std::string json, ReadSmallFile(path));
    return FromJson(json);
  }
  GoogleCredentials credentials;
  credentials.token_url_ =
      Concat("http://", EnvironmentOr("GCE_METADATA_HOST", "metadata.google.internal"),
             "/computeMetadata/v1/instance/service-accounts/default/token");
  return credentials;
}

absl::StatusOr<HttpExchange> GoogleCredentials::TokenRequest() const {
  if (origin_ == Origin::kMetadataServer) {
    return HttpExchange{
        .url = token_url_, .headers = {"Metadata-Flavor: Google"}, .timeout = absl::Seconds(5)};
  }
  if (origin_ == Origin::kUser) return HttpExchange{.url = token_url_, .body = refresh_form_};
  // A little early, in case this machine's clock is ahead.
  const int64_t issued = absl::ToUnixSeconds(absl::Now()) - 10;
  const std::string header = Concat(R"({"alg":"RS256","typ":"JWT","kid":)", InJson(key_id_), "}");
  const std::string claims = Concat(
      R"({"iss":)", InJson(email_), R"(,"scope":)", InJson(kPubSubScope), R"(,"aud":)",
      InJson(token_url_), R"(,"iat":)", issued, R"(,"exp":)", issued + kAssertionSeconds, "}");
  const std::string token =
      absl::WebSafeBase64Escape(header) + "." + absl::WebSafeBase64Escape(claims);
  WEIR_ASSIGN_OR_RETURN(const std::string signature, SignRs256(private_key_, token));
  return HttpExchange{
      .url = token_url_,
      .body = Concat("grant_type=", PercentEncoded("urn:ietf:params:oauth:grant-type:jwt-bearer"),
                     "&assertion=", token, ".", absl::WebSafeBase64Escape(signature))};
}

absl::Status GoogleCredentials::Refresh(HttpClient& client) {
  WEIR_ASSIGN_OR_RETURN(HttpExchange exchange, TokenRequest());
  client.Run(exchange);
  const std::string token =
      exchange.status == 200 ? JsonTextAt(exchange.answer, "access_token") : "";
  if (!token.empty() && FitsAHeader(token)) {
    int64_t seconds = 0;
    if (!absl::SimpleAtoi(JsonTextAt(exchange.answer, "expires_in"), &seconds))
      seconds = kAssertionSeconds;
    const absl::Duration life = absl::Seconds(seconds);
    token_ = token;
    expiry_ = absl::Now() + life - std::min(life / 2, absl::Minutes(3));
    return absl::OkStatus();
  }
  if (origin_ == Origin::kMetadataServer && exchange.status == 0 && token_.empty()) {
    return absl::UnauthenticatedError(
        "found no Google credentials: set credentials_json or GOOGLE_APPLICATION_CREDENTIALS, or "
        "PUBSUB_EMULATOR_HOST for an emulator");
  }
  // An answer may repeat the request, so it is not shown.
  const std::string message =
      Concat("cannot get a token from ", token_url_, ": ",
             exchange.status == 0 ? exchange.answer : Concat("status ", exchange.status));
  const bool may_pass = exchange.status == 0 ? !exchange.is_hopeless
                                             : exchange.status == 429 || exchange.status >= 500;
  return may_pass ? absl::UnavailableError(message) : absl::UnauthenticatedError(message);
}

absl::Status GoogleCredentials::Authorize(HttpExchange& request, HttpClient& client) {
  if (absl::Now() >= expiry_) WEIR_RETURN_IF_ERROR(Refresh(client));
  request.headers.push_back("Authorization: Bearer " + token_);
  if (!quota_project_.empty() && FitsAHeader(quota_project_))
    request.headers.push_back("X-Goog-User-Project: " + quota_project_);
  return absl::OkStatus();
}

}  // namespace weir
