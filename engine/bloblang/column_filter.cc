#include "engine/bloblang/column_filter.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <functional>
#include <utility>
#include <vector>

#include "engine/bloblang/builtins.h"
#include "engine/bloblang/regex.h"

namespace weir::bloblang {
namespace {

using Filter = std::unique_ptr<const ColumnFilter>;
using Rows = std::span<const uint32_t>;

template <class Loop>
class LoopFilter final : public ColumnFilter {
 public:
  explicit LoopFilter(Loop loop) : loop_(std::move(loop)) {}
  void Judge(const Input& input, Rows rows, uint8_t* verdicts) const override {
    loop_(input, rows, verdicts);
  }

 private:
  Loop loop_;
};

template <class Loop>
Filter FromLoop(Loop loop) {
  return std::make_unique<LoopFilter<Loop>>(std::move(loop));
}

// `prepare(input)` gives the function from a cell to its verdict.
template <class Prepare>
Filter ForEachCellWith(const Field& field, Prepare prepare) {
  return FromLoop([column = field.column, prepare](const ColumnFilter::Input& input, Rows rows,
                                                   uint8_t* verdicts) {
    const Value* const cells = input.columns[column];
    const auto judge = prepare(input);
    for (const uint32_t row : rows) *verdicts++ = static_cast<uint8_t>(judge(cells[row]));
  });
}

template <class Judge>
Filter ForEachCell(const Field& field, Judge judge) {
  return ForEachCellWith(field, [judge](const ColumnFilter::Input&) { return judge; });
}

// Unlike &&, it does not branch on the data.
bool Both(bool first, bool second) { return first & second; }

int UndecidedIf(const Value& cell, Kinds kinds) {
  return static_cast<int>(kinds >> static_cast<unsigned>(cell.kind()) & 1) * kUndecided;
}

// The verdict of a test that is false of null, and that is only made of strings.
constexpr Kinds kNotStringOrNull = ~KindsOf(Kind::kString, Kind::kNull);

// Padded text to compare other padded text with.
class Needle {
 public:
  explicit Needle(std::string_view text)
      : text_(text),
        mask_(text.size() >= 8 ? ~uint64_t{0} : (uint64_t{1} << 8 * text.size()) - 1),
        head_(LoadAs<uint64_t>(text.data())) {}

  size_t size() const { return text_.size(); }

  // Whether it is at `offset` in the cell. Only a cell that `fits` is read.
  bool IsAt(const Value& cell, size_t offset, bool fits) const {
    const uint64_t choice = -static_cast<uint64_t>(fits);
    const auto own = std::bit_cast<uint64_t>(text_.data());
    const auto* const at =
        std::bit_cast<const char*>(own ^ ((own ^ (cell.bits() + offset)) & choice));
    const bool starts = fits & (((LoadAs<uint64_t>(at) ^ head_) & mask_) == 0);
    if (size() <= 8) return starts;
    const size_t last = size() - 8;
    const bool ends =
        starts & (LoadAs<uint64_t>(at + last) == LoadAs<uint64_t>(text_.data() + last));
    return size() <= 16 ? ends : ends && std::memcmp(at, text_.data(), last) == 0;
  }

 private:
  std::string_view text_;
  uint64_t mask_;
  uint64_t head_;
};

bool IsString(const Value& cell) { return cell.kind() == Kind::kString; }

Filter EqualsText(const Field& field, std::string_view text) {
  const bool may_be_number = text.find_first_of("0123456789") != std::string_view::npos;
  const Kinds unusual = may_be_number ? kNumberKinds : 0;
  return ForEachCell(field, [needle = Needle(text), unusual](const Value& cell) {
    return needle.IsAt(cell, 0, Both(IsString(cell), cell.text().size() == needle.size())) |
           UndecidedIf(cell, unusual);
  });
}

template <bool kAtEnd>
Filter HasAffix(const Field& field, std::string_view text) {
  return ForEachCell(field, [needle = Needle(text)](const Value& cell) {
    const size_t size = cell.text().size();
    return needle.IsAt(cell, kAtEnd ? size - needle.size() : 0,
                       Both(IsString(cell), size >= needle.size())) |
           UndecidedIf(cell, kNotStringOrNull);
  });
}

template <class Test>
auto OfStrings(Test test) {
  return [test](const Value& cell) {
    return IsString(cell) ? int{test(cell.text())} : UndecidedIf(cell, kNotStringOrNull);
  };
}

// Doubles compare exactly with a bound below 2^53, whatever they were rounded from.
template <class Test>
Filter ComparesWithNumber(const Field& field, double bound, Test test) {
  return ForEachCellWith(field, [=](const ColumnFilter::Input& input) {
    const bool has_points = input.number_style <= NumberStyle::kPoint;
    return [=](Value cell) -> int {
      if (cell.kind() == Kind::kNumberText || IsString(cell)) {
        int64_t whole = 0;
        if (ReadDigits(cell.text(), whole)) return test(static_cast<double>(whole), bound);
        if ((IsString(cell) && !has_points) || !ReadCommonNumber(cell.text(), cell))
          return kUndecided;
      }
      return cell.is_number() ? int{test(cell.ToDouble(), bound)}
                              : UndecidedIf(cell, ~KindsOf(Kind::kNull));
    };
  });
}

Filter Flipped(Filter inner) {
  return FromLoop(
      [inner = std::move(inner)](const ColumnFilter::Input& input, Rows rows, uint8_t* verdicts) {
        inner->Judge(input, rows, verdicts);
        for (uint8_t& verdict : std::span(verdicts, rows.size())) verdict ^= verdict != kUndecided;
      });
}

template <class Test>
Filter ComparesWith(const Field& field, Datum literal, Test test) {
  if (literal.in(kNumbers) && std::abs(ToDouble(literal)) < 0x1p53) {
    return ComparesWithNumber(field, ToDouble(literal), test);
  }
  if (!literal.is(Type::kString)) return nullptr;
  return ForEachCell(field,
                     OfStrings([=](std::string_view text) { return test(text, literal.text()); }));
}

Filter IsBool(const Field& field, bool wanted) {
  return ForEachCell(field, [wanted](const Value& cell) {
    return Both(cell.kind() == Kind::kBool, cell.as_bool() == wanted) |
           UndecidedIf(cell, ~KindsOf(Kind::kBool, Kind::kNull));
  });
}

Filter Equals(const Field& field, Datum literal) {
  if (literal.is(Type::kString)) return EqualsText(field, literal.text());
  if (literal.is(Type::kBool)) return IsBool(field, literal.as_bool());
  if (literal.is(Type::kNull))
    return ForEachCell(field, [](const Value& cell) { return cell.is_null(); });
  return ComparesWith(field, literal, std::equal_to());
}

bool SpellsNumber(std::string_view text) {
  Arena arena;
  Value number;
  return ReadNumber(text, NumberStyle::kEither, arena, number) != NumberReading::kNotNumber;
}

const Field* AsColumn(const Node* node) {
  const auto* const field = As<Field>(node);
  return field != nullptr && field->reading == Field::Reading::kValue ? field : nullptr;
}

Filter Comparison(const Node* left, Operator op, const Node* right) {
  const bool mirrored = AsColumn(left) == nullptr;
  const Field* const field = AsColumn(mirrored ? right : left);
  const auto* const literal = As<Literal>(mirrored ? left : right);
  if (field == nullptr || literal == nullptr || op < Operator::kEqual) return nullptr;
  if (op == Operator::kEqual || op == Operator::kNotEqual) {
    Filter equals = Equals(*field, literal->value);
    return equals == nullptr || op == Operator::kEqual ? std::move(equals)
                                                       : Flipped(std::move(equals));
  }
  // Whether such text is a number depends on the input.
  if (literal->value.is(Type::kString) && SpellsNumber(literal->value.text())) return nullptr;
  const bool below = (op <= Operator::kLessOrEqual) != mirrored;
  if (op == Operator::kLess || op == Operator::kGreater) {
    return below ? ComparesWith(*field, literal->value, std::less())
                 : ComparesWith(*field, literal->value, std::greater());
  }
  return below ? ComparesWith(*field, literal->value, std::less_equal())
               : ComparesWith(*field, literal->value, std::greater_equal());
}

// Each part judges only the rows that the parts before it left open.
Filter InTurn(std::vector<Filter> parts, uint8_t open) {
  return FromLoop([parts = std::move(parts), open](const ColumnFilter::Input& input, Rows rows,
                                                   uint8_t* verdicts) {
    parts[0]->Judge(input, rows, verdicts);
    std::array<uint32_t, ColumnFilter::kMostRows> open_rows;
    std::array<uint8_t, ColumnFilter::kMostRows> positions;
    std::array<uint8_t, ColumnFilter::kMostRows> later;
    for (const Filter& part : std::span(parts).subspan(1)) {
      size_t count = 0;
      for (size_t at = 0; at < rows.size(); ++at) {
        open_rows[count] = rows[at];
        positions[count] = static_cast<uint8_t>(at);
        count += verdicts[at] == open;
      }
      if (count == 0) return;
      part->Judge(input, {open_rows.data(), count}, later.data());
      for (size_t at = 0; at < count; ++at) verdicts[positions[at]] = later[at];
    }
  });
}

Filter Logic(const Chain& chain) {
  std::vector<Filter> parts;
  parts.push_back(ColumnFilter::For(*chain.first));
  for (const Chain::Link& link : chain.links) parts.push_back(ColumnFilter::For(*link.operand));
  return InTurn(std::move(parts), chain.links[0].op == Operator::kAnd);
}

// `["a", "b"].contains(field)`
Filter Membership(Datum list, const Field& field) {
  std::vector<Filter> parts;
  for (const Datum item : list.items()) {
    if (parts.emplace_back(Equals(field, item)) == nullptr) return nullptr;
  }
  return parts.empty() ? nullptr : InTurn(std::move(parts), 0);
}

Filter MethodTest(const Invocation& call) {
  if (!call.builtin->has(Builtin::kPredicate)) return nullptr;
  const std::string_view method = call.builtin->name;
  const auto* const list = As<Literal>(call.receiver);
  if (const Field* const wanted = AsColumn(call.arguments[0].computed);
      wanted != nullptr && method == "contains" && list != nullptr &&
      list->value.is(Type::kArray)) {
    return Membership(list->value, *wanted);
  }
  const Field* const field = AsColumn(call.receiver);
  if (field == nullptr || !call.arguments[0].literal.is(Type::kString)) return nullptr;
  const std::string_view wanted = call.arguments[0].literal.text();
  if (method == "has_prefix") return HasAffix<false>(*field, wanted);
  if (method == "has_suffix") return HasAffix<true>(*field, wanted);
  if (method == "contains") {
    return ForEachCell(*field, OfStrings([wanted](std::string_view text) {
      return FindText(text, wanted) != std::string_view::npos;
    }));
  }
  if (method != "re_match") return nullptr;
  return ForEachCellWith(*field, [wanted](const ColumnFilter::Input&) {
    return OfStrings([&regex = ThreadRegex(wanted)](std::string_view text) {
      return MatchesAnywhere(regex, text);
    });
  });
}

// Null if the condition has no loop of its own.
Filter Specialised(const Node& node) {
  if (const Field* const field = AsColumn(&node)) return IsBool(*field, true);
  if (const auto* const field = As<Field>(&node)) {
    return ForEachCell(*field, [](const Value& cell) { return !cell.is_missing(); });
  }
  if (const auto* const negation = As<Not>(&node)) {
    if (const Field* const field = AsColumn(negation->operand)) return IsBool(*field, false);
    Filter inner = Specialised(*negation->operand);
    return inner == nullptr ? nullptr : Flipped(std::move(inner));
  }
  if (const auto* const call = As<Invocation>(&node)) return MethodTest(*call);
  const auto* const chain = As<Chain>(&node);
  if (chain == nullptr) return nullptr;
  const auto [op, operand] = chain->links[0];
  if (op >= Operator::kAnd) return Logic(*chain);
  return chain->links.size() == 1 ? Comparison(chain->first, op, operand) : nullptr;
}

}  // namespace

Filter ColumnFilter::For(const Node& condition) {
  if (Filter filter = Specialised(condition)) return filter;
  return FromLoop([&condition](const Input& input, Rows rows, uint8_t* verdicts) {
    for (const uint32_t row : rows) {
      const Datum value = Settled(input.evaluator.Evaluate(condition, row));
      *verdicts++ = value.in(kBools | TypesOf(Type::kNull)) ? value.is_true() : kUndecided;
    }
  });
}

}  // namespace weir::bloblang
