#include "engine/checkpoint/sealed.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

#include "engine/common/status_macros.h"

namespace weir {
namespace {

struct RecordHead {
  uint64_t size;
  uint64_t checksum;
};
using RecordHeadBytes = std::array<char, kRecordHeadBytes>;
static_assert(std::endian::native == std::endian::little);

constexpr uint64_t kUnusualRecordBytes = uint64_t{4} << 20;

absl::Status WrongChecksum() { return absl::DataLossError("a checksum is wrong"); }

absl::StatusOr<uint64_t> ChecksumInPieces(File& file, uint64_t offset, uint64_t size,
                                          uint64_t seed) {
  XXH3_state_t state{};
  XXH3_64bits_reset_withSeed(&state, seed);
  std::string piece;
  for (uint64_t done = 0; done < size; done += piece.size()) {
    piece.resize(std::min(size - done, kUnusualRecordBytes));
    WEIR_RETURN_IF_ERROR(file.ReadAll(offset + done, piece));
    XXH3_64bits_update(&state, piece.data(), piece.size());
  }
  return XXH3_64bits_digest(&state);
}

}  // namespace

uint64_t Checksum(std::string_view bytes, uint64_t seed) {
  return XXH3_64bits_withSeed(bytes.data(), bytes.size(), seed);
}

absl::Status SealedWriter::Write(std::string_view bytes) {
  const auto head =
      std::bit_cast<RecordHeadBytes>(RecordHead{bytes.size(), Checksum(bytes, seed_ + offset_)});
  WEIR_RETURN_IF_ERROR(file_->Write(offset_, {head.data(), head.size()}));
  WEIR_RETURN_IF_ERROR(file_->Write(offset_ + head.size(), bytes));
  offset_ += head.size() + bytes.size();
  return absl::OkStatus();
}

absl::StatusOr<std::string_view> SealedReader::Next() {
  const uint64_t begin = std::exchange(offset_, size_);
  if (begin + kRecordHeadBytes > size_) return absl::DataLossError("it is cut short");
  RecordHeadBytes head_bytes{};
  WEIR_RETURN_IF_ERROR(file_.ReadAll(begin, head_bytes));
  const auto head = std::bit_cast<RecordHead>(head_bytes);
  if (head.size > size_ - begin - kRecordHeadBytes) return absl::DataLossError("it is cut short");
  offset_ = begin + kRecordHeadBytes + head.size;
  // A damaged size must not claim as much memory as the file is long.
  if (head.size > kUnusualRecordBytes) {
    WEIR_ASSIGN_OR_RETURN(const uint64_t checksum, ChecksumInPieces(file_, begin + kRecordHeadBytes,
                                                                    head.size, seed_ + begin));
    if (checksum != head.checksum) return WrongChecksum();
  }
  bytes_.resize(head.size);
  WEIR_RETURN_IF_ERROR(file_.ReadAll(begin + kRecordHeadBytes, bytes_));
  if (Checksum(bytes_, seed_ + begin) != head.checksum) return WrongChecksum();
  return std::string_view(bytes_);
}

}  // namespace weir
