#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weir/pipeline.h"

namespace weir {

struct PipelineResult {
  absl::Status status;
  std::string output;
  /// `reason line: event` for each.
  std::vector<std::string> rejects;
  std::string log;
  Counters counters;
};

inline PipelinePorts PortsInto(PipelineResult& result) {
  return {.write =
              [&result](std::string_view text) {
                result.output += text;
                return absl::OkStatus();
              },
          .rejects =
              [&result](std::span<const Reject> rejects) {
                for (const Reject& reject : rejects) {
                  result.rejects.push_back(std::string(ReasonName(reject.reason)) + " " +
                                           std::to_string(reject.line) + ": " + reject.event);
                }
                return absl::OkStatus();
              },
          .log = [&result](std::string_view line) { result.log.append(line).append("\n"); }};
}

inline PipelineResult RunPipeline(std::string_view yaml, std::string_view input,
                                  const PipelineOptions& options = {}) {
  absl::StatusOr<Pipeline> pipeline = Pipeline::Parse(yaml);
  PipelineResult result{pipeline.status()};
  if (!pipeline.ok()) return result;
  PipelinePorts ports = PortsInto(result);
  ports.read = [&input](std::span<char> buffer) {
    const size_t size = input.copy(buffer.data(), buffer.size());
    input.remove_prefix(size);
    return size;
  };
  StopFlag stop;
  result.status = pipeline->Run(ports, stop, options);
  result.counters = pipeline->counters();
  return result;
}

}  // namespace weir
