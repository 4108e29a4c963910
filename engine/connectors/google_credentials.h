#pragma once

#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "engine/connectors/http_client.h"

namespace weir {

/// OAuth tokens for Google's APIs. No status that it gives holds a key, a secret or a token.
class GoogleCredentials {
 public:
  /// A service account's key or a user's credentials. InvalidArgument if it is neither.
  static absl::StatusOr<GoogleCredentials> FromJson(std::string_view json);
  /// Application Default Credentials: the file that GOOGLE_APPLICATION_CREDENTIALS names, else
  /// gcloud's, else the platform's metadata server, which GCE_METADATA_HOST may name.
  static absl::StatusOr<GoogleCredentials> Default();

  /// Adds what authorises `request`, after fetching a token if it has none that will last.
  /// Unavailable if trying again may help, and otherwise Unauthenticated.
  absl::Status Authorize(HttpExchange& request, HttpClient& client);
  /// For when the service has refused the token.
  void Forget() { expiry_ = absl::InfinitePast(); }

 private:
  enum class Origin : uint8_t { kMetadataServer, kServiceAccount, kUser };

  absl::StatusOr<HttpExchange> TokenRequest() const;
  absl::Status Refresh(HttpClient& client);

  Origin origin_ = Origin::kMetadataServer;
  std::string token_url_;
  // Of a service account.
  std::string email_;
  std::string key_id_;
  std::string private_key_;
  // Of a user.
  std::string refresh_form_;
  std::string quota_project_;

  std::string token_;
  absl::Time expiry_ = absl::InfinitePast();
};

/// The text of the scalar at a dotted `path` of a JSON document; empty if there is none.
std::string JsonTextAt(std::string_view json, std::string_view path);

}  // namespace weir
