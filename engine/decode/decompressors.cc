#include "engine/decode/decompressors.h"

#include <isa-l/igzip_lib.h>
#include <zstd.h>

#include <algorithm>
#include <new>
#include <string>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir {
namespace {

class Gzip final : public ByteFilter {
 public:
  Gzip() { isal_inflate_init(&state_); }

  absl::Status Add(std::string_view bytes, Sink sink) override {
    // ISA-L needs a member's header in one piece.
    constexpr size_t kLongestHeader = size_t{1} << 20;
    std::string held;
    if (!header_.empty()) bytes = held = std::exchange(header_, {}).append(bytes);
    while (!bytes.empty()) {
      if (!in_member_) {
        // Zeros may pad the last member.
        if (has_begun_) bytes.remove_prefix(std::min(bytes.find_first_not_of('\0'), bytes.size()));
        if (bytes.empty()) break;
        const int result = ReadHeader(bytes);
        if (result == ISAL_END_INPUT && bytes.size() < kLongestHeader) {
          header_ = bytes;
          break;
        }
        if (result != ISAL_DECOMP_OK) return absl::DataLossError("the gzip data is damaged");
      }
      WEIR_RETURN_IF_ERROR(Inflate(bytes, sink));
    }
    return absl::OkStatus();
  }

  absl::Status Finish(Sink /*sink*/) override {
    return !has_begun_ || in_member_ || !header_.empty()
               ? absl::DataLossError("the gzip data is cut short")
               : absl::OkStatus();
  }

 private:
  uint32_t Offer(std::string_view bytes) {
    state_.next_in = reinterpret_cast<uint8_t*>(const_cast<char*>(bytes.data()));
    return state_.avail_in = static_cast<uint32_t>(std::min<size_t>(bytes.size(), INT32_MAX));
  }

  int ReadHeader(std::string_view& bytes) {
    isal_inflate_reset(&state_);
    isal_gzip_header header{};
    const uint32_t offered = Offer(bytes);
    const int result = isal_read_gzip_header(&state_, &header);
    if (result == ISAL_DECOMP_OK) {
      bytes.remove_prefix(offered - state_.avail_in);
      state_.crc_flag = ISAL_GZIP_NO_HDR_VER;
      has_begun_ = in_member_ = true;
    }
    return result;
  }

  absl::Status Inflate(std::string_view& bytes, Sink sink) {
    const uint32_t offered = Offer(bytes);
    do {
      state_.next_out = reinterpret_cast<uint8_t*>(piece_.get());
      state_.avail_out = kPieceBytes;
      if (isal_inflate(&state_) != ISAL_DECOMP_OK)
        return absl::DataLossError("the gzip data is damaged");
      WEIR_RETURN_IF_ERROR(sink({piece_.get(), kPieceBytes - state_.avail_out}));
      in_member_ = state_.block_state != ISAL_BLOCK_FINISH;
    } while (in_member_ && (state_.avail_in > 0 || state_.avail_out == 0));
    bytes.remove_prefix(offered - state_.avail_in);
    return absl::OkStatus();
  }

  inflate_state state_;
  std::string header_;
  bool has_begun_ = false;
  bool in_member_ = false;
};

class Zstd final : public ByteFilter {
 public:
  Zstd() {
    if (context_ == nullptr) throw std::bad_alloc();
    // What `zstd --long=31` writes.
    ZSTD_DCtx_setParameter(context_.get(), ZSTD_d_windowLogMax, 31);
  }

  absl::Status Add(std::string_view bytes, Sink sink) override {
    ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
    for (bool more = !bytes.empty(); more;) {
      ZSTD_outBuffer out{piece_.get(), kPieceBytes, 0};
      wanted_ = ZSTD_decompressStream(context_.get(), &out, &in);
      if (ZSTD_isError(wanted_) != 0) {
        return absl::DataLossError(
            Concat("the zstd data is damaged: ", ZSTD_getErrorName(wanted_)));
      }
      WEIR_RETURN_IF_ERROR(sink({piece_.get(), out.pos}));
      more = in.pos < in.size || (out.pos == out.size && wanted_ != 0);
    }
    return absl::OkStatus();
  }

  absl::Status Finish(Sink /*sink*/) override {
    return wanted_ != 0 ? absl::DataLossError("the zstd data is cut short") : absl::OkStatus();
  }

 private:
  const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context_{ZSTD_createDCtx(),
                                                                      &ZSTD_freeDCtx};
  size_t wanted_ = 1;
};

}  // namespace

std::unique_ptr<ByteFilter> NewGunzip() { return std::make_unique<Gzip>(); }
std::unique_ptr<ByteFilter> NewUnzstd() { return std::make_unique<Zstd>(); }

}  // namespace weir
