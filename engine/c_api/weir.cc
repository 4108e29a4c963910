#include "weir/weir.h"

#include <cstdlib>
#include <cstring>
#include <exception>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "weir/checkpoint.h"
#include "weir/config.h"
#include "weir/engine.h"
#include "weir/partials.h"

struct weir_engine {  // NOLINT(readability-identifier-naming)
  std::unique_ptr<weir::Engine> engine;
  weir::InputSpec input;
  std::optional<weir::CheckpointDirectory> directory;
  std::optional<weir::Cut> restored;
  std::mutex saving;
};

struct weir_producer {  // NOLINT(readability-identifier-naming)
  weir::Producer producer;
};

struct weir_merger {  // NOLINT(readability-identifier-naming)
  std::unique_ptr<weir::Merger> merger;
};

namespace weir {
namespace {

weir_status CodeOf(const absl::Status& status) {
  if (IsTryLater(status)) return WEIR_TRY_LATER;
  switch (status.code()) {
    case absl::StatusCode::kOk:
      return WEIR_OK;
    case absl::StatusCode::kInvalidArgument:
      return WEIR_INVALID_ARGUMENT;
    case absl::StatusCode::kDataLoss:
      return WEIR_DATA_LOSS;
    case absl::StatusCode::kCancelled:
      return WEIR_CANCELLED;
    default:
      return WEIR_FAILED;
  }
}

weir_status Report(weir_status code, std::string_view message, char** error) {
  if (error == nullptr) return code;
  const bool failed = code != WEIR_OK && code != WEIR_TRY_LATER;
  *error = failed ? strndup(message.empty() ? "" : message.data(), message.size()) : nullptr;
  return code;
}

// No exception may reach a caller in C.
template <class Call>
weir_status Guarded(char** error, Call call) {
  try {
    const absl::Status status = call();
    return Report(CodeOf(status), Std(status.message()), error);
  } catch (const std::exception& exception) {
    return Report(WEIR_FAILED, exception.what(), error);
  }
}

absl::Status StatusOfAnswer(int answer, std::string_view callback) {
  if (answer == WEIR_OK) return absl::OkStatus();
  if (answer == WEIR_TRY_LATER) return TryLater();
  return absl::AbortedError(Concat("the ", callback, " callback answered ", answer));
}

Ports PortsFor(const weir_ports& host) {
  Ports ports;
  if (host.rows != nullptr) {
    ports.rows = [host](const Rows& rows) {
      const char* text = rows.text.empty() ? "" : rows.text.data();
      return StatusOfAnswer(host.rows(host.context, text, rows.text.size(), rows.last), "rows");
    };
  }
  if (host.rejects != nullptr) {
    ports.rejects = [host](std::span<const Reject> rejects) {
      std::string lines;
      for (const Reject& reject : rejects) lines += reject.ToJson();
      return StatusOfAnswer(host.rejects(host.context, lines.data(), lines.size()), "rejects");
    };
  }
  if (host.warning != nullptr) {
    ports.warning = [host](std::string_view text) {
      host.warning(host.context, text.data(), text.size());
    };
  }
  if (host.acknowledge != nullptr) {
    ports.acknowledge = [host](std::string_view producer, uint64_t token) {
      host.acknowledge(host.context, producer.data(), producer.size(), token);
    };
  }
  return ports;
}

const char* NameOfPartials(const char* name) { return name == nullptr ? "input" : name; }

absl::Status PushAs(unsigned flags, Producer& producer, std::string_view bytes, uint64_t number) {
  const Token token = (flags & WEIR_PUSH_TOKEN) != 0 ? Token(number) : Token();
  switch (flags & ~unsigned{WEIR_PUSH_TOKEN}) {
    case 0:
      return producer.Push(bytes, token);
    case WEIR_PUSH_TRY:
      return producer.TryPush(bytes, token);
    case WEIR_PUSH_EVENT:
      return producer.PushEvent(bytes, token);
    case WEIR_PUSH_EVENT | WEIR_PUSH_TRY:
      return producer.TryPushEvent(bytes, token);
    default:
      return UsageError("unknown flags: ", flags);
  }
}

// Without a directory, it takes no checkpoints.
absl::Status StartHandle(const char* spec, const weir_ports* ports, const char* directory,
                         weir_engine** engine) {
  if (spec == nullptr || ports == nullptr) return UsageError("a spec and ports are needed");
  WEIR_ASSIGN_OR_RETURN(JobConfig config, ParseJobConfig(spec, "spec"));
  auto handle = std::make_unique<weir_engine>();
  std::optional<Checkpoint> saved;
  if (directory != nullptr) {
    WEIR_ASSIGN_OR_RETURN(handle->directory, CheckpointDirectory::Open(directory));
    WEIR_ASSIGN_OR_RETURN(saved, handle->directory->Load());
    config.options.wait_for_sync = true;
  }
  auto started = saved ? saved->Restore(config.spec, PortsFor(*ports), config.options)
                       : Engine::Start(config.spec, PortsFor(*ports), config.options);
  if (!started.ok()) return config.Locate(started.status());
  handle->engine = *std::move(started);
  if (absl::Status fit = Checkpoint::Supports(*handle->engine); directory && !fit.ok()) {
    handle->engine->Cancel();
    return fit;
  }
  handle->input = config.input;
  if (saved) handle->restored = saved->cut();
  *engine = handle.release();
  return absl::OkStatus();
}

absl::Status OpenHandle(weir_engine& engine, ProducerOptions options, const char* name,
                        const char* source, weir_producer** producer) {
  options.input = engine.input;
  if (name != nullptr) options.name = name;
  if (source != nullptr) options.source = source;
  WEIR_ASSIGN_OR_RETURN(Producer opened, engine.engine->NewProducer(options));
  *producer = new weir_producer{std::move(opened)};
  return absl::OkStatus();
}

absl::Status SaveHandle(weir_engine& engine, const weir_host& host, bool suspend) {
  if (!engine.directory) return UsageError("only weir_engine_resume() gives it a directory");
  const auto at_cut = [&host](Cut& cut) {
    const char* state = "";
    size_t size = 0;
    const int answer = host.at_cut == nullptr ? WEIR_OK : host.at_cut(host.context, &state, &size);
    if (answer == WEIR_OK && size > 0) cut.host.assign(state, size);
    return StatusOfAnswer(answer, "at_cut");
  };
  const std::lock_guard lock(engine.saving);
  return engine.directory->Save(*engine.engine, {at_cut, suspend}, [&host] {
    return StatusOfAnswer(host.sync == nullptr ? WEIR_OK : host.sync(host.context), "sync");
  });
}

}  // namespace
}  // namespace weir

weir_status weir_engine_start(const char* spec, const weir_ports* ports, weir_engine** engine,
                              char** error) {
  *engine = nullptr;
  return weir::Guarded(error, [&] { return weir::StartHandle(spec, ports, nullptr, engine); });
}

weir_status weir_engine_resume(const char* spec, const weir_ports* ports, const char* directory,
                               weir_engine** engine, char** error) {
  *engine = nullptr;
  return weir::Guarded(error, [&] {
    return directory == nullptr ? weir::UsageError("a directory is needed")
                                : weir::StartHandle(spec, ports, directory, engine);
  });
}

int weir_engine_restored(const weir_engine* engine, const char** state, size_t* size,
                         int* finished) {
  if (!engine->restored) return 0;
  *state = engine->restored->host.data();
  *size = engine->restored->host.size();
  *finished = engine->restored->finished;
  return 1;
}

weir_status weir_engine_save(weir_engine* engine, const weir_host* host, int suspend,
                             char** error) {
  return weir::Guarded(error, [&] {
    return weir::SaveHandle(*engine, host != nullptr ? *host : weir_host{}, suspend != 0);
  });
}

weir_status weir_engine_sync(weir_engine* engine, char** error) {
  return weir::Guarded(error, [&] { return engine->engine->Sync(); });
}

weir_status weir_engine_flush(weir_engine* engine, char** error) {
  return weir::Guarded(error, [&] { return engine->engine->Flush(); });
}

weir_status weir_engine_close(weir_engine* engine, char** error) {
  return weir::Guarded(error, [&] { return engine->engine->Close(); });
}

void weir_engine_cancel(weir_engine* engine) { engine->engine->Cancel(); }

weir_status weir_engine_counters(const weir_engine* engine, weir_counters* counters, char** error) {
  return weir::Guarded(error, [&] {
    const weir::Counters now = engine->engine->counters();
    *counters = {.events = now.events,
                 .grouped = now.grouped,
                 .filtered = now.filtered,
                 .rejected = now.rejected,
                 .rows = now.rows,
                 .bytes = now.bytes,
                 .open_groups = now.open_groups,
                 .state_bytes = now.state_bytes};
    return absl::OkStatus();
  });
}

void weir_engine_free(weir_engine* engine) {
  if (engine == nullptr) return;
  // Its last callbacks may still use the handle.
  weir::Guarded(nullptr, [&] { return engine->engine->Close(weir::Engine::Ending::kInterrupted); });
  delete engine;
}

weir_status weir_producer_open(weir_engine* engine, const char* name, const char* source,
                               weir_producer** producer, char** error) {
  *producer = nullptr;
  return weir::Guarded(error,
                       [&] { return weir::OpenHandle(*engine, {}, name, source, producer); });
}

weir_status weir_producer_resume(weir_engine* engine, const char* name, const char* source,
                                 int replays, weir_position* position, weir_producer** producer,
                                 char** error) {
  *producer = nullptr;
  *position = {};
  return weir::Guarded(error, [&] {
    if (name == nullptr || *name == 0) return weir::UsageError("a name is needed");
    if (engine->restored && engine->restored->positions.contains(name)) {
      const weir::Position& saved = engine->restored->positions.at(name);
      *position = {saved.offset, saved.lines, saved.token.value_or(0), saved.token.has_value(),
                   saved.ended};
    }
    weir::ProducerOptions options;
    options.id = name;
    options.replays = replays != 0;
    return weir::OpenHandle(*engine, std::move(options), name, source, producer);
  });
}

weir_status weir_push(weir_producer* producer, const char* bytes, size_t size, unsigned flags,
                      uint64_t token, char** error) {
  return weir::Guarded(error, [&] {
    return weir::PushAs(flags, producer->producer, {size == 0 ? "" : bytes, size}, token);
  });
}

weir_status weir_producer_close(weir_producer* producer, char** error) {
  return weir::Guarded(error, [&] { return producer->producer.Close(); });
}

void weir_producer_free(weir_producer* producer) { delete producer; }

weir_status weir_merger_start(const char* spec, const weir_ports* ports, weir_merger** merger,
                              char** error) {
  *merger = nullptr;
  return weir::Guarded(error, [&]() -> absl::Status {
    if (spec == nullptr || ports == nullptr) return weir::UsageError("a spec and ports are needed");
    WEIR_ASSIGN_OR_RETURN(const weir::JobConfig config, weir::ParseJobConfig(spec, "spec"));
    auto started = weir::Merger::Start(config.spec, weir::PortsFor(*ports), config.options);
    if (!started.ok()) return config.Locate(started.status());
    *merger = new weir_merger{*std::move(started)};
    return absl::OkStatus();
  });
}

weir_status weir_merger_push(weir_merger* merger, const char* name, const char* bytes, size_t size,
                             char** error) {
  return weir::Guarded(error, [&] {
    return merger->merger->Push(weir::NameOfPartials(name), {size == 0 ? "" : bytes, size});
  });
}

weir_status weir_merger_end_file(weir_merger* merger, const char* name, char** error) {
  return weir::Guarded(error, [&] { return merger->merger->EndFile(weir::NameOfPartials(name)); });
}

weir_status weir_merger_close(weir_merger* merger, char** error) {
  return weir::Guarded(error, [&] { return merger->merger->Close(); });
}

void weir_merger_free(weir_merger* merger) { delete merger; }

void weir_message_free(char* message) { std::free(message); }
