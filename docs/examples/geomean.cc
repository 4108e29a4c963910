// Adds an aggregation of its own, and runs a job that is written as a config.
#include <unistd.h>

#include <array>
#include <cmath>
#include <iostream>

#include "weir/config.h"
#include "weir/engine.h"

struct GeometricMean {
  static constexpr std::array kOperands{weir::Operand::kNumber};
  struct State {
    double logs;
    double count;
  };

  void Add(State& state, const weir::Input& input) const {
    if (input.value.is_null()) return;
    state.logs += std::log(input.value.ToDouble());
    state.count += 1;
  }
  void Merge(State& into, const State& from, weir::Arena&) const {
    into.logs += from.logs;
    into.count += from.count;
  }
  weir::Value Finish(const State& state, weir::Arena&) const {
    if (state.count == 0) return weir::Value::Null();
    return weir::Value::Number(std::exp(state.logs / state.count));
  }

  void Save(const State& state, weir::StateWriter& out) const {
    out.Double(state.logs);
    out.Double(state.count);
  }
  void Load(State& into, weir::StateReader& in, weir::Arena& arena) const {
    Merge(into, {in.Double(), in.Double()}, arena);
  }
};

absl::Status Run(std::string_view text, const weir::Ports& ports) {
  absl::StatusOr<weir::JobConfig> job = weir::ParseJobConfig(text, "job.yaml");
  if (!job.ok()) return job.status();
  job->options.aggregators.Register<GeometricMean>("geomean");
  const auto engine = weir::Engine::Start(job->spec, ports, job->options);
  if (!engine.ok()) return job->Locate(engine.status());  // adds job.yaml:LINE:COLUMN
  absl::StatusOr<weir::Producer> producer = (*engine)->NewProducer({.input = job->input});
  if (!producer.ok()) return producer.status();
  const absl::Status status = producer->ReadFrom(STDIN_FILENO);
  return status.ok() ? (*engine)->Close() : status;
}

int main() {
  const auto print = [](const weir::Rows& rows) {
    std::cout << rows.text;
    return absl::OkStatus();
  };
  const absl::Status status = Run("agg: {typical: geomean(bytes)}", {.rows = print});
  if (!status.ok()) std::cerr << status << '\n';
  return status.ok() ? 0 : 1;
}
