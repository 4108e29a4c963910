#include "engine/group/partials/partial.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "aggregators/tally.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/spec_bytes.h"
#include "engine/group/window_grid.h"

namespace weir {
namespace {

constexpr std::string_view kPartialMagic = "\x89weirP\r\n";
constexpr uint32_t kPartialVersion = 1;

// Follows the magic. It has a checksum of its own, so that a damaged size is never waited for.
struct PartialHead {
  uint64_t body_bytes;
  uint32_t version;
  uint32_t checksum;

  uint32_t Checksum() const {
    return static_cast<uint32_t>(XXH3_64bits(this, offsetof(PartialHead, checksum)));
  }
};
constexpr size_t kBeforeBody = kPartialMagic.size() + sizeof(PartialHead);
constexpr size_t kAfterBody = sizeof(uint64_t);

constexpr uint64_t kEndsOutput = 1;
constexpr uint64_t kLastPiece = 2;
constexpr uint64_t kFurther = 4;
constexpr uint64_t kEarly = 8;

absl::Status DamagedPartial() { return absl::DataLossError("a partial is damaged"); }

absl::StatusOr<std::string_view> BodyOfPartial(std::string_view bytes) {
  const auto cut_short = [] { return absl::OutOfRangeError("a partial is cut short"); };
  if (!kPartialMagic.starts_with(bytes.substr(0, kPartialMagic.size()))) {
    return absl::DataLossError("these are not partials, as `weir group --partials` writes them");
  }
  if (bytes.size() < kBeforeBody + kAfterBody) return cut_short();
  const auto head = LoadAs<PartialHead>(&bytes[kPartialMagic.size()]);
  if (head.checksum != head.Checksum()) return DamagedPartial();
  if (head.version != kPartialVersion) {
    return absl::DataLossError(
        Concat("a partial has format version ", head.version, ", which needs a later weir"));
  }
  if (head.body_bytes > bytes.size() - kBeforeBody - kAfterBody) return cut_short();
  const std::string_view body = bytes.substr(kBeforeBody, head.body_bytes);
  const auto checksum = LoadAs<uint64_t>(body.data() + body.size());
  if (checksum != XXH3_64bits(body.data(), body.size())) return DamagedPartial();
  return body;
}

}  // namespace

Fates Fates::Take(StateReader& in) {
  const auto count = [&in] { return static_cast<uint64_t>(ReadTally(in)); };
  return {count(), count(), count()};
}

void Fates::Put(StateWriter& out) const {
  for (const uint64_t count : {grouped, filtered, rejected}) out.Count(count);
}

void Fates::Add(const Fates& more) {
  grouped += more.grouped;
  filtered += more.filtered;
  rejected += more.rejected;
}

void AppendPartial(const Partial& partial, ByteBuffer& out) {
  StateWriter about;
  about.Text(partial.spec);
  about.Count(partial.source ? uint64_t{*partial.source} + 1 : 0);
  about.Count(partial.splits);
  about.Count(partial.split);
  about.Count(partial.turn);
  about.Count((partial.ends_output ? kEndsOutput : 0) | (partial.last_piece ? kLastPiece : 0) |
              (partial.further ? kFurther : 0) | (partial.early ? kEarly : 0));
  if (partial.ends_output) {
    partial.events.Put(about);
    if (partial.earlier.total() > 0) partial.earlier.Put(about);
  } else {
    about.Int(EdgeAt(partial.window_start));
    about.Int(EdgeAt(partial.window_end));
    about.Count(partial.piece);
    about.Count(partial.first_place);
    about.Count(partial.last_place);
  }
  PartialHead head{about.size() + partial.records.size(), kPartialVersion};
  head.checksum = head.Checksum();
  out.Append(kPartialMagic);
  out.Append({reinterpret_cast<const char*>(&head), sizeof(head)});
  const size_t body = out.size();
  out.Append(about.view());
  out.Append(partial.records);
  const uint64_t checksum = XXH3_64bits(out.data() + body, head.body_bytes);
  out.Append({reinterpret_cast<const char*>(&checksum), sizeof(checksum)});
}

absl::StatusOr<Partial> ReadPartial(std::string_view bytes) {
  WEIR_ASSIGN_OR_RETURN(const std::string_view body, BodyOfPartial(bytes));
  StateReader in(body);
  const auto at_most = [&](uint32_t most) {
    const uint64_t count = in.Count();
    return in.Check(count <= most) ? static_cast<uint32_t>(count) : 0;
  };
  Partial partial;
  partial.bytes = kBeforeBody + body.size() + kAfterBody;
  partial.spec = in.Text();
  if (const uint32_t source = at_most(PartialsSpec::kMostSource + 1); source > 0)
    partial.source = source - 1;
  partial.splits = at_most(PartialsSpec::kMostSplits);
  partial.split = at_most(PartialsSpec::kMostSplits);
  partial.turn = in.Count();
  const uint64_t flags = in.Count();
  partial.ends_output = (flags & kEndsOutput) != 0;
  partial.last_piece = (flags & kLastPiece) != 0;
  partial.further = (flags & kFurther) != 0;
  partial.early = (flags & kEarly) != 0;
  if (partial.ends_output) {
    partial.events = Fates::Take(in);
    if (!in.rest().empty()) partial.earlier = Fates::Take(in);
    in.Check(partial.earlier.IsWithin(partial.events));
  } else {
    partial.window_start = TimeOfEdge(in.Int());
    partial.window_end = TimeOfEdge(in.Int());
    partial.piece = at_most(UINT32_MAX);
    partial.first_place = in.Count();
    partial.last_place = in.Count();
    partial.records = in.rest();
  }
  if (!in.Check(partial.split < partial.splits)) return DamagedPartial();
  return partial;
}

absl::StatusOr<PartialInfo> ReadPartialInfo(std::string_view bytes) {
  WEIR_ASSIGN_OR_RETURN(const Partial partial, ReadPartial(bytes));
  return static_cast<const PartialInfo&>(partial);
}

absl::StatusOr<GroupSpec> ReadPartialSpec(std::string_view bytes) {
  WEIR_ASSIGN_OR_RETURN(const Partial partial, ReadPartial(bytes));
  return ReadSpecBytes(partial.spec);
}

}  // namespace weir
