#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/bloblang/context.h"
#include "engine/bloblang/message.h"
#include "engine/bloblang/program.h"

// Bloblang as pipelines use it. Both classes are immutable, so any number of threads may run them,
// each with a context of its own. `index` picks a message of the context's batch.

namespace weir::bloblang {

class Mapping {
 public:
  /// InvalidArgument, with a message that points at the mistake.
  static absl::StatusOr<Mapping> Compile(std::string_view text, const CompileOptions& options = {});

  /// The root that it assigns, which may be Nothing or Deleted, or a failure.
  Datum Evaluate(Context& context, size_t index) const;

  /// Sets `result` to the mapped message, or to the original with a flag. False if it is deleted.
  bool Map(Context& context, size_t index, Message& result) const;

  /// Edits the message where it is. False if it is deleted.
  bool Mutate(Context& context, size_t index) const;

  /// A boolean or a failure: what the content would be, read as JSON.
  Datum Check(Context& context, size_t index) const;

  const Program& program() const { return *program_; }

 private:
  explicit Mapping(std::shared_ptr<const Program> program) : program_(std::move(program)) {}

  Datum Run(Context& context) const;

  std::shared_ptr<const Program> program_;
};

/// Text with `${! expressions }` in it.
class Interpolation {
 public:
  struct Piece {
    /// What comes before the expression.
    std::string text;
    /// The last piece has none.
    Routine expression;
  };

  static absl::StatusOr<Interpolation> Compile(std::string_view text,
                                               const CompileOptions& options = {});

  /// A string, or a failure.
  Datum Evaluate(Context& context, size_t index) const;

  const std::vector<Piece>& pieces() const { return pieces_; }
  bool is_constant() const { return pieces_.size() == 1; }
  const Program& program() const { return *program_; }

 private:
  Interpolation() = default;

  std::shared_ptr<const Program> program_;
  std::vector<Piece> pieces_;
};

/// What `string()` gives, outside an evaluation: a value past a limit gives the message instead.
std::string_view TextWithinLimits(Context& context, Datum value);

}  // namespace weir::bloblang
