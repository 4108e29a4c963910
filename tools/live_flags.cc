#include "tools/live_flags.h"

#include <cstdlib>
#include <utility>

#include "aggregators/json_text.h"
#include "engine/common/descriptor.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir::cli {
namespace {

Flags FollowFlags(Job& job) {
  const auto follow = [&job](std::string_view text) {
    job.follow = Follow::kFromStart;
    return text == "true" ? absl::OkStatus() : UsageError("it takes no value");
  };
  const auto from = [&job](std::string_view text) {
    if (job.follow == Follow::kNo && job.kafka.topics.empty())
      return UsageError("it needs --follow or --topic");
    job.kafka.from_end = text == "end";
    if (text == "end" && job.follow != Follow::kNo) job.follow = Follow::kFromEnd;
    if (text == "start" || text == "end") return absl::OkStatus();
    return UsageError(Quoted(text), " is not one of start, end");
  };
  return {
      {"Streams", "--follow", "", "Tail the files, through rotation and truncation", follow},
      {"Streams", "--from", "start|end", "Where --follow or --topic begins (default: start)", from},
  };
}

absl::StatusOr<std::string> ReadCredential(std::string_view path) {
  WEIR_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(std::string(path)));
  if (Trimmed(text).empty()) return UsageError(path, " is empty");
  return std::string(Trimmed(text));
}

Flags ListenFlags(ListenOptions& listen) {
  const auto address = [&listen](std::string_view text) {
    if (const char* token = std::getenv("WEIR_TOKEN")) listen.token = Trimmed(token);
    return Into(listen.address)(text);
  };
  const auto with_listen = [&listen](TakeValue take) -> TakeValue {
    return [&listen, take = std::move(take)](std::string_view text) {
      return listen.address.empty() ? UsageError("it needs --listen") : take(text);
    };
  };
  return {
      {"HTTP", "--listen", "HOST:PORT", "Take events by POST; needs --errors", address},
      {"HTTP", "--token-file", "FILE",
       "The bearer token, needed beyond loopback (default: $WEIR_TOKEN)",
       with_listen(Into(listen.token, ReadCredential))},
      {"HTTP", "--tls-cert", "FILE", "Serve --listen over TLS, with this PEM certificate chain",
       with_listen(Into(listen.certificate, ReadCredential))},
      {"HTTP", "--tls-key", "FILE", "The certificate's PEM key",
       with_listen(Into(listen.key, ReadCredential))},
      {"HTTP", "--max-body", "SIZE", "The largest request, also once unpacked (default: 16MiB)",
       with_listen(Into(listen.max_body_bytes, ParseSize))},
      {"HTTP", "--request-timeout", "D", "Time for headers, and again for a body (default: 30s)",
       with_listen(Into(listen.timeout, ParseDuration))},
  };
}

}  // namespace

Flags LiveFlags(Job& job) {
  Flags flags = FollowFlags(job);
  for (Flag& flag : ListenFlags(job.listen)) flags.push_back(std::move(flag));
  flags.push_back({"HTTP", "--metrics", "HOST:PORT", "Serve /metrics for Prometheus, and /health",
                   Into(job.metrics)});
  return flags;
}

Flags CheckpointFlags(Job& job) {
  const auto directory = [&job](std::string_view text) {
    return text.empty() ? UsageError("it needs a directory") : Into(job.checkpoint)(text);
  };
  const auto every = [&job](std::string_view text) {
    if (job.checkpoint.empty()) return UsageError("it needs --checkpoint");
    return Into(job.checkpoint_every, ParseDuration)(text);
  };
  return {
      {"Restarts", "--checkpoint", "DIR", "Save the job there, and go on from there after a crash",
       directory},
      {"Restarts", "--checkpoint-every", "D", "Time between checkpoints (default: 10s)", every},
  };
}

}  // namespace weir::cli
