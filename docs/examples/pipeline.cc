// Runs a pipeline that adds up bytes for each client and five minutes, from standard input.
#include "weir/pipeline.h"

#include <iostream>

absl::Status Run(std::string_view yaml) {
  absl::StatusOr<weir::Pipeline> pipeline = weir::Pipeline::Parse(yaml);
  if (!pipeline.ok()) return pipeline.status();
  weir::StopFlag stop;
  const auto write = [](std::string_view text) {
    std::cout << text;
    return absl::OkStatus();
  };
  return pipeline->Run({.write = write}, stop);
}

int main() {
  const absl::Status status = Run(R"(
input: {stdin: {}}
pipeline:
  processors:
    - aggregate: {by: client, time: ts, every: 5m, agg: sent=sum(bytes)}
output: {stdout: {}}
)");
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
