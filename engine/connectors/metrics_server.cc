#include <unistd.h>

#include <atomic>
#include <fstream>
#include <string>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/connectors/http_server.h"
#include "weir/http.h"

namespace weir {
namespace {

// Prometheus's text format. No label holds a user's text.
class Exposition {
 public:
  /// A name that ends in `_total` is a counter, and any other a gauge.
  void Begin(std::string_view name, std::string_view help) {
    name_ = name;
    text_ += Concat("# HELP ", name, " ", help, "\n# TYPE ", name,
                    name.ends_with("_total") ? " counter\n" : " gauge\n");
  }

  template <class Label, class Number>
  void Sample(std::string_view label, const Label& which, Number value) {
    text_ += Concat(name_, "{", label, "=\"", which, "\"} ", Spell(value), "\n");
  }

  template <class Number>
  void Add(std::string_view name, std::string_view help, Number value) {
    Begin(name, help);
    text_ += Concat(name, " ", Spell(value), "\n");
  }

  std::string Take() { return std::move(text_); }

 private:
  static std::string Spell(uint64_t value) { return Concat(value); }
  static std::string Spell(double value) { return absl::StrFormat("%.6f", value); }

  std::string text_;
  std::string_view name_;
};

uint64_t ResidentBytes() {
  uint64_t mapped_pages = 0;
  uint64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * static_cast<uint64_t>(getpagesize());
}

void AddEvents(const Counters& counters, Exposition& out) {
  out.Add("weir_events_total", "Events: grouped, filtered or rejected.", counters.events);
  out.Add("weir_grouped_total", "Events folded into a group.", counters.grouped);
  out.Add("weir_filtered_total", "Events that --where left out.", counters.filtered);
  out.Begin("weir_rejected_total", "Events that left by the error port.");
  for (size_t reason = 0; reason < kReasonCount; ++reason) {
    out.Sample("reason", ReasonName(static_cast<Reason>(reason)),
               counters.rejected_by_reason[reason]);
  }
  out.Add("weir_event_bytes_total", "Text of events, unpacked.", counters.bytes);
  out.Add("weir_rows_total", "Rows written.", counters.rows);
}

void AddState(const Counters& counters, Exposition& out) {
  out.Add("weir_open_groups", "Groups in open windows, once for each worker that has them.",
          counters.open_groups);
  out.Add("weir_state_bytes", "Memory of the open groups.", counters.state_bytes);
  out.Add("weir_spill_bytes", "State that is on disk.", counters.spill_bytes);
  out.Add("process_resident_memory_bytes", "Resident memory.", ResidentBytes());
  if (counters.watermark) {
    out.Add("weir_watermark_lag_seconds", "How far the watermark is behind the clock.",
            absl::ToDoubleSeconds(absl::Now() - *counters.watermark));
  }
  if (counters.last_window_end) {
    out.Add("weir_last_window_end_seconds", "Unix time at which the last window written ends.",
            absl::ToDoubleSeconds(*counters.last_window_end - absl::UnixEpoch()));
  }
}

void AddWorkers(const Counters& counters, Exposition& out) {
  const auto add = [&](std::string_view name, std::string_view help, auto member) {
    out.Begin(name, help);
    for (size_t worker = 0; worker < counters.workers.size(); ++worker) {
      out.Sample("worker", worker, counters.workers[worker].*member);
    }
  };
  add("weir_worker_events_total", "Events that a worker folded.", &WorkerCounters::events);
  add("weir_worker_busy_seconds_total", "Time that a worker worked.",
      &WorkerCounters::busy_seconds);
  add("weir_worker_queued_blocks", "Blocks that wait for a worker.", &WorkerCounters::queued);
}

struct Monitored {
  std::function<Counters()> counters;
  std::function<bool()> is_healthy;
};

HttpResponse MetricsPage(const Counters& counters, const HttpListener* listener) {
  Exposition out;
  AddEvents(counters, out);
  AddState(counters, out);
  AddWorkers(counters, out);
  if (listener != nullptr) {
    out.Begin("weir_http_requests_total", "Requests to --listen, by the answer.");
    for (const auto& [code, count] : listener->answers()) out.Sample("code", code, count);
  }
  return {200, out.Take(), "text/plain; version=0.0.4; charset=utf-8"};
}

HttpResponse AnswerMonitor(const HttpRequest& request, const Monitored& job,
                           const HttpListener* listener) {
  if (request.method != "GET" && request.method != "HEAD") {
    HttpResponse response = Refusal(405, "use GET");
    response.headers.emplace_back("Allow", "GET, HEAD");
    return response;
  }
  if (request.path == "/metrics") return MetricsPage(job.counters(), listener);
  if (request.path != "/health" && request.path != "/healthz") {
    return Refusal(404, "there are /metrics and /health");
  }
  // The status may quote an event, and this port has no token.
  return job.is_healthy() ? HttpResponse{200, "ok\n"} : Refusal(503, "the engine has stopped");
}

class EngineMetricsServer final : public MetricsServer {
 public:
  absl::Status Serve(const Monitored& job, ListeningSocket socket) {
    const auto answer = [this, job](const HttpRequest& request, ByteBuffer& /*body*/) {
      return AnswerMonitor(request, job, listener_);
    };
    WEIR_ASSIGN_OR_RETURN(
        server_, HttpServer::Start(std::move(socket), {.max_body_bytes = 1024, .answer = answer}));
    return absl::OkStatus();
  }

  const std::string& url() const override { return server_->url(); }
  void CountAnswersOf(const HttpListener& listener) override { listener_ = &listener; }

 private:
  std::atomic<const HttpListener*> listener_ = nullptr;
  std::unique_ptr<HttpServer> server_;
};

absl::StatusOr<std::unique_ptr<MetricsServer>> StartMonitor(const Monitored& job,
                                                            const std::string& address) {
  WEIR_ASSIGN_OR_RETURN(ListeningSocket socket, Listen(address, Reach::kAnywhere));
  auto server = std::make_unique<EngineMetricsServer>();
  WEIR_RETURN_IF_ERROR(server->Serve(job, std::move(socket)));
  return server;
}

}  // namespace

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(const Engine& engine,
                                                                    const std::string& address) {
  return StartMonitor(
      {[&engine] { return engine.counters(); }, [&engine] { return engine.status().ok(); }},
      address);
}

absl::StatusOr<std::unique_ptr<MetricsServer>> MetricsServer::Start(
    std::function<Counters()> counters, const std::string& address) {
  return StartMonitor({std::move(counters), [] { return true; }}, address);
}

}  // namespace weir
