#include "engine/connectors/fingerprint.h"

#include <algorithm>
#include <string>

#include "engine/checkpoint/sealed.h"
#include "engine/common/status_macros.h"

namespace weir {
namespace {

constexpr uint64_t kSamples = 64;
constexpr uint64_t kSampleBytes = 4096;

bool IsSampled(uint64_t size) { return size > kSamples * kSampleBytes; }

absl::StatusOr<uint64_t> ChecksumOfSamples(File& file, uint64_t size) {
  const uint64_t samples = IsSampled(size) ? kSamples : 1;
  std::string sample(IsSampled(size) ? kSampleBytes : size, '\0');
  const uint64_t last = size - sample.size();
  uint64_t checksum = 0;
  for (uint64_t index = 1; index <= samples; ++index) {
    const uint64_t offset = index == samples ? last : last / (samples - 1) * (index - 1);
    WEIR_RETURN_IF_ERROR(file.ReadAll(offset, sample));
    checksum = Checksum(sample, checksum);
  }
  return checksum;
}

}  // namespace

Fingerprint Fingerprint::OfTail(uint64_t size, std::string_view tail) {
  return {size, Checksum(tail, 0)};
}

absl::StatusOr<Fingerprint> Fingerprint::OfTail(uint64_t size, File& file) {
  std::string tail(std::min<uint64_t>(size, kTailBytes), '\0');
  WEIR_RETURN_IF_ERROR(file.ReadAll(size - tail.size(), tail));
  return OfTail(size, tail);
}

absl::StatusOr<Fingerprint> Fingerprint::OfWhole(File& file) {
  WEIR_ASSIGN_OR_RETURN(const File::Facts facts, file.Stat());
  WEIR_ASSIGN_OR_RETURN(const uint64_t checksum, ChecksumOfSamples(file, facts.size));
  return Fingerprint{facts.size, checksum, true, facts.modified_nanos};
}

absl::StatusOr<bool> Fingerprint::Matches(File& file) const {
  WEIR_ASSIGN_OR_RETURN(const File::Facts facts, file.Stat());
  if (facts.size < size) return false;
  if (!whole) {
    WEIR_ASSIGN_OR_RETURN(const Fingerprint now, OfTail(size, file));
    return now.checksum == checksum;
  }
  // It was written to and did not grow, so it may have changed between the samples.
  if (IsSampled(size) && facts.size == size && facts.modified_nanos != modified_nanos) return false;
  WEIR_ASSIGN_OR_RETURN(const uint64_t now, ChecksumOfSamples(file, size));
  return now == checksum;
}

void Fingerprint::Put(StateWriter& out) const {
  out.Count(size);
  out.Count(checksum);
  out.Count(whole);
  out.Int(modified_nanos);
}

Fingerprint Fingerprint::Take(StateReader& in) {
  return {in.Count(), in.Count(), in.Count() != 0, in.Int()};
}

}  // namespace weir
