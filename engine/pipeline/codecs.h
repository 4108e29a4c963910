#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "aggregators/byte_buffer.h"
#include "engine/decode/byte_filter.h"

namespace weir::pipeline {

/// What one message may unpack to.
inline constexpr size_t kMaxUnpackedBytes = size_t{256} << 20;
inline constexpr size_t kMaxUnpackedParts = size_t{1} << 22;
absl::Status TooMuchUnpacked();

enum class Codec : uint8_t { kGzip, kPgzip, kZlib, kFlate, kSnappy, kLz4, kZstd, kBzip2 };
/// In the order of Codec. The last only unpacks.
inline constexpr std::array<std::string_view, 8> kCodecNames{"gzip",   "pgzip", "zlib", "flate",
                                                             "snappy", "lz4",   "zstd", "bzip2"};

absl::Status Compress(Codec codec, int level, std::string_view bytes, ByteBuffer& out);

/// It unpacks a stream, or several of them one after another.
std::unique_ptr<ByteFilter> NewDecompressor(Codec codec);

/// All of `bytes`, up to kMaxUnpackedBytes.
absl::Status Decompress(Codec codec, std::string_view bytes, ByteBuffer& out);

}  // namespace weir::pipeline
