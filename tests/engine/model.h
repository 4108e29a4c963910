#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "weir/spec.h"

// What the engine must compute, in the plainest way: one thread, one event at a time, nothing
// shared with the engine's code. It takes events as the generator made them, so it parses nothing.

namespace weir::test {

/// A JSON value. Numbers are small multiples of 1/4, so that every sum is exact.
struct Datum {
  /// In the order in which they sort.
  enum class Type : uint8_t { kNull, kBool, kNumber, kText, kComposite };

  static Datum Bool(bool value) { return {Type::kBool, 0, value ? "true" : "false"}; }
  static Datum Number(double value) { return {Type::kNumber, value, ""}; }
  static Datum Text(std::string text) { return {Type::kText, 0, std::move(text)}; }
  static Datum Composite(std::string json) { return {Type::kComposite, 0, std::move(json)}; }

  bool is_null() const { return type == Type::kNull; }
  std::string Json() const;
  friend auto operator<=>(const Datum&, const Datum&) = default;

  Type type = Type::kNull;
  double number = 0;
  std::string text;
};

struct Event {
  /// Null if the path is not there.
  Datum operator[](const std::string& path) const;

  std::map<std::string, Datum> fields;
  /// In seconds. Empty if the event has no time that can be read.
  std::optional<int64_t> time;
  bool broken = false;
  std::string text;
  uint64_t line = 0;
};

struct Source {
  std::string name;
  std::vector<Event> events;
  std::string bytes;
};

struct Expected {
  /// NDJSON. Late events that `--late emit` keeps are not in it.
  std::string rows;
  /// `source:line reason text`
  std::vector<std::string> rejects;
  uint64_t grouped = 0;
  uint64_t filtered = 0;
};

/// The conditions that the model knows. Each holds where `m` is "GET" and `s` is 500.
std::vector<std::string> ModelConditions();

Expected RunModel(const GroupSpec& spec, const std::vector<Source>& sources, int64_t now);

}  // namespace weir::test
