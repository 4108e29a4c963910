#pragma once

#include <gtest/gtest.h>

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "weir/engine.h"

#define ASSERT_OK(expression) ASSERT_EQ((expression), absl::OkStatus())
#define EXPECT_OK(expression) EXPECT_EQ((expression), absl::OkStatus())

namespace weir::test {

/// Everything that describes a run, written as the flags of `weir group` without shell quotes:
/// `--by k --agg s=sum(v) if v > 1`. `--name` names the producer, and `--block` sets the block
/// size.
struct Job {
  GroupSpec spec;
  EngineOptions options;
  ProducerOptions producer;
  /// The first flag that did not parse.
  absl::Status status;
};
Job ParseJob(std::string_view flags);

/// What has left by the ports.
struct Outcome {
  absl::Status status;
  std::string text;
  /// The typed rows as NDJSON, with times in UTC.
  std::string typed;
  std::vector<Reject> rejects;
  std::vector<std::string> warnings;
  /// `producer:token`
  std::vector<std::string> acknowledged;
  Counters counters;

  /// `reason:line`, with spaces between.
  std::string RejectedLines() const;
  /// The status, the rejects' messages and the warnings.
  std::string Messages() const;
};

/// An engine whose ports record what they get. Ports that a test sets itself are left alone.
class Session {
 public:
  /// Throws unless the engine starts.
  explicit Session(const Job& job, Ports ports = {});
  explicit Session(std::string_view flags) : Session(ParseJob(flags)) {}

  Engine& engine() { return *engine_; }
  Producer NewProducer() { return NewProducer(producer_options_); }
  Producer NewProducer(const ProducerOptions& options);

  /// Waits for the engine, and returns the text that is new since the last call.
  std::string Emitted();
  Outcome outcome();
  Outcome Close(Engine::Ending ending = Engine::Ending::kComplete);

 private:
  absl::Status Record(const Rows& rows);

  ProducerOptions producer_options_;
  std::vector<std::string> columns_;
  std::mutex mutex_;
  Outcome outcome_;
  size_t text_returned_ = 0;
  std::unique_ptr<Engine> engine_;
};

/// Why the engine does not start, or OK.
absl::Status StartStatus(const Job& job);
/// Pushes all of `input` at once and closes.
Outcome RunJob(const Job& job, std::string_view input);
/// Has `producer` read `bytes` from a regular file.
absl::Status ReadAsFile(Producer& producer, std::string_view bytes);

struct Example {
  std::string_view flags;
  std::string_view input;
  std::string_view output;
  /// As Outcome::RejectedLines().
  std::string_view rejected;
  /// A part of Outcome::Messages().
  std::string_view mentions;
};
/// Checks each as one push, as a file, and byte by byte on three workers. White space around the
/// output, and at the start of its lines, is ignored.
void CheckExamples(std::initializer_list<Example> examples);

testing::AssertionResult Mentions(std::string_view text, std::string_view part);
std::vector<std::string> LinesOf(std::string_view text);
std::string Repeat(std::string_view text, size_t times);
std::string JsonString(std::string_view text);
std::string JsonDouble(double number);
std::string JsonTime(absl::Time time);
std::string Gzip(std::string_view bytes);
std::string Zstd(std::string_view bytes);

}  // namespace weir::test
