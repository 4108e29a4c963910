#include <iostream>

#include "weir/engine.h"

int main() {
  const weir::GroupSpec spec{
      .by = {"client"},
      .aggregations = {{.name = "sent", .op = "sum", .arguments = {"bytes"}}},
      .every = weir::Period::Of(absl::Minutes(5)),
      .time = "ts"};
  const auto print = [](const weir::Rows& rows) {
    std::cout << rows.text;
    return absl::OkStatus();
  };
  const auto engine = weir::Engine::Start(spec, {.rows = print}).value();
  weir::Producer producer = engine->NewProducer().value();
  for (std::string line; std::getline(std::cin, line) && producer.PushEvent(line).ok();) continue;
  const absl::Status status = engine->Close();  // also reports what stopped a push
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
