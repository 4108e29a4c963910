// A program that embeds weir, for the benchmark table. It pushes a file's events from one thread
// and prints the rows:
//
//   weir_host cpp-chunks|cpp-events|c-chunks|c-events SPEC FILE

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string_view>

#include "bench/support.h"
#include "engine/common/read_buffer.h"
#include "weir/config.h"
#include "weir/engine.h"
#include "weir/weir.h"

namespace weir::bench {
namespace {

constexpr size_t kReadBytes = size_t{64} << 10;

void Print(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stdout); }

// Gives `push` the file as it is read, or with `events` each line, none longer than a read.
template <class Push>
void Feed(std::FILE* file, bool events, Push push) {
  const ReadBuffer buffer(2 * kReadBytes);
  size_t kept = 0;
  while (const size_t got = std::fread(buffer.data() + kept, 1, kReadBytes, file)) {
    std::string_view text(buffer.data(), kept + got);
    if (!events) {
      push(text);
      continue;
    }
    for (size_t end = 0; (end = text.find('\n')) != std::string_view::npos;) {
      push(text.substr(0, end));
      text.remove_prefix(end + 1);
    }
    kept = text.size();
    if (kept >= kReadBytes) Check(absl::InvalidArgumentError("a line is too long"));
    std::memmove(buffer.data(), text.data(), kept);
  }
}

void HostInCpp(const char* spec, std::FILE* file, bool events) {
  const JobConfig job = Checked(ParseJobConfig(spec));
  const auto print = [](const Rows& rows) {
    Print(rows.text);
    return absl::OkStatus();
  };
  const auto engine = Checked(Engine::Start(job.spec, {.rows = print}, job.options));
  Producer producer = Checked(engine->NewProducer());
  Feed(file, events, [&](std::string_view text) {
    Check(events ? producer.PushEvent(text) : producer.Push(text));
  });
  Check(engine->Close());
}

void HostInC(const char* spec, std::FILE* file, bool events) {
  char* error = nullptr;
  const auto check = [&](weir_status status) {
    if (status != WEIR_OK) Check(absl::UnknownError(error));
  };
  weir_ports ports{};
  ports.rows = [](void*, const char* text, size_t size, int) -> int {
    Print({text, size});
    return WEIR_OK;
  };
  weir_engine* engine = nullptr;
  weir_producer* producer = nullptr;
  check(weir_engine_start(spec, &ports, &engine, &error));
  check(weir_producer_open(engine, nullptr, nullptr, &producer, &error));
  Feed(file, events, [&](std::string_view text) {
    check(weir_push(producer, text.data(), text.size(), events ? WEIR_PUSH_EVENT : 0, 0, &error));
  });
  check(weir_engine_close(engine, &error));
  weir_producer_free(producer);
  weir_engine_free(engine);
}

}  // namespace
}  // namespace weir::bench

int main(int argc, char** argv) {
  std::FILE* file = argc == 4 ? std::fopen(argv[3], "rb") : nullptr;
  if (file == nullptr) {
    std::fputs("usage: weir_host cpp-chunks|cpp-events|c-chunks|c-events SPEC FILE\n", stderr);
    return 2;
  }
  const std::string_view form = argv[1];
  const auto host = form.starts_with("cpp") ? weir::bench::HostInCpp : weir::bench::HostInC;
  host(argv[2], file, form.ends_with("events"));
  std::fclose(file);
  return 0;
}
