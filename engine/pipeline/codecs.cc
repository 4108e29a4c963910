#include "engine/pipeline/codecs.h"

#include <bzlib.h>
#include <lz4frame.h>
#include <snappy.h>
#include <zstd.h>
#define ZLIB_CONST
#include <zlib.h>

#include <algorithm>
#include <new>
#include <string>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/decompressors.h"

namespace weir::pipeline {
namespace {

int WindowBits(Codec codec) {
  if (codec == Codec::kFlate) return -MAX_WBITS;
  return codec == Codec::kZlib ? MAX_WBITS : MAX_WBITS + 16;
}

absl::Status Deflate(Codec codec, int level, std::string_view bytes, ByteBuffer& out) {
  constexpr int kHuffmanOnly = -2;
  constexpr int kUsualMemoryLevel = 8;
  z_stream stream{};
  if (deflateInit2(&stream, level == kHuffmanOnly ? 1 : level, Z_DEFLATED, WindowBits(codec),
                   kUsualMemoryLevel,
                   level == kHuffmanOnly ? Z_HUFFMAN_ONLY : Z_DEFAULT_STRATEGY) != Z_OK) {
    return UsageError("the compression level must be from -2 to 9");
  }
  const size_t room = deflateBound(&stream, bytes.size());
  stream.next_in = reinterpret_cast<const Bytef*>(bytes.data());
  stream.avail_in = static_cast<uInt>(bytes.size());
  stream.next_out = reinterpret_cast<Bytef*>(out.Reserve(room));
  stream.avail_out = static_cast<uInt>(room);
  const int result = deflate(&stream, Z_FINISH);
  out.SetEnd(reinterpret_cast<char*>(stream.next_out));
  deflateEnd(&stream);
  return result == Z_STREAM_END ? absl::OkStatus() : absl::InternalError("deflate failed");
}

// The loop around a library that unpacks a step at a time.
class SteppingDecompressor : public ByteFilter {
 public:
  absl::Status Add(std::string_view bytes, Sink sink) final {
    for (bool was_full = false; !bytes.empty() || (was_full && !at_boundary_);) {
      size_t taken = std::min<size_t>(bytes.size(), UINT32_MAX);
      size_t made = kPieceBytes;
      const Outcome outcome = Step(bytes.data(), taken, piece_.get(), made);
      if (outcome == Outcome::kDamaged)
        return absl::DataLossError("the compressed data is damaged, or of another kind");
      at_boundary_ = outcome == Outcome::kEnded;
      was_full = made == kPieceBytes;
      bytes.remove_prefix(taken);
      WEIR_RETURN_IF_ERROR(sink({piece_.get(), made}));
    }
    return absl::OkStatus();
  }

  absl::Status Finish(Sink /*sink*/) final {
    return at_boundary_ ? absl::OkStatus()
                        : absl::DataLossError("the compressed data is cut short");
  }

 protected:
  enum class Outcome : uint8_t { kMore, kEnded, kDamaged };

  // Sets the two sizes to what it took and what it made.
  virtual Outcome Step(const char* from, size_t& taken, char* to, size_t& made) = 0;

 private:
  bool at_boundary_ = false;
};

class Inflater final : public SteppingDecompressor {
 public:
  explicit Inflater(Codec codec) {
    if (inflateInit2(&stream_, WindowBits(codec)) != Z_OK) throw std::bad_alloc();
  }
  ~Inflater() override { inflateEnd(&stream_); }

 private:
  Outcome Step(const char* from, size_t& taken, char* to, size_t& made) override {
    stream_.next_in = reinterpret_cast<const Bytef*>(from);
    stream_.avail_in = static_cast<uInt>(taken);
    stream_.next_out = reinterpret_cast<Bytef*>(to);
    stream_.avail_out = static_cast<uInt>(made);
    const int result = inflate(&stream_, Z_NO_FLUSH);
    taken -= stream_.avail_in;
    made -= stream_.avail_out;
    if (result != Z_STREAM_END)
      return result == Z_OK || result == Z_BUF_ERROR ? Outcome::kMore : Outcome::kDamaged;
    inflateReset(&stream_);
    return Outcome::kEnded;
  }

  z_stream stream_{};
};

class Bunzipper final : public SteppingDecompressor {
 public:
  Bunzipper() { Open(); }
  ~Bunzipper() override { BZ2_bzDecompressEnd(&stream_); }

 private:
  void Open() {
    if (BZ2_bzDecompressInit(&stream_, 0, 0) != BZ_OK) throw std::bad_alloc();
  }

  Outcome Step(const char* from, size_t& taken, char* to, size_t& made) override {
    stream_.next_in = const_cast<char*>(from);
    stream_.avail_in = static_cast<unsigned>(taken);
    stream_.next_out = to;
    stream_.avail_out = static_cast<unsigned>(made);
    const int result = BZ2_bzDecompress(&stream_);
    taken -= stream_.avail_in;
    made -= stream_.avail_out;
    if (result != BZ_STREAM_END) return result == BZ_OK ? Outcome::kMore : Outcome::kDamaged;
    BZ2_bzDecompressEnd(&stream_);
    Open();
    return Outcome::kEnded;
  }

  bz_stream stream_{};
};

class Unlz4 final : public SteppingDecompressor {
 public:
  Unlz4() {
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context_, LZ4F_VERSION)) != 0)
      throw std::bad_alloc();
  }
  ~Unlz4() override { LZ4F_freeDecompressionContext(context_); }

 private:
  Outcome Step(const char* from, size_t& taken, char* to, size_t& made) override {
    const size_t result = LZ4F_decompress(context_, to, &made, from, &taken, nullptr);
    if (LZ4F_isError(result) != 0) return Outcome::kDamaged;
    return result == 0 ? Outcome::kEnded : Outcome::kMore;
  }

  LZ4F_dctx* context_ = nullptr;
};

// A raw block can only be unpacked whole.
class Unsnappy final : public ByteFilter {
 public:
  absl::Status Add(std::string_view bytes, Sink /*sink*/) override {
    return block_.append(bytes).size() > kMaxUnpackedBytes ? TooMuchUnpacked() : absl::OkStatus();
  }

  absl::Status Finish(Sink sink) override {
    size_t size = 0;
    std::string bytes;
    if (snappy::GetUncompressedLength(block_.data(), block_.size(), &size) &&
        size > kMaxUnpackedBytes) {
      return TooMuchUnpacked();
    }
    if (!snappy::IsValidCompressedBuffer(block_.data(), block_.size()) ||
        !snappy::Uncompress(block_.data(), block_.size(), &bytes)) {
      return absl::DataLossError("the data is not a snappy block");
    }
    return sink(bytes);
  }

 private:
  std::string block_;
};

}  // namespace

absl::Status TooMuchUnpacked() {
  return absl::DataLossError("it unpacks to more than 256 MiB, or to more than 4,194,304 parts");
}

absl::Status Compress(Codec codec, int level, std::string_view bytes, ByteBuffer& out) {
  if (bytes.size() > INT32_MAX) return UsageError("the message is larger than 2 GiB");
  size_t size = 0;
  if (codec == Codec::kSnappy) {
    snappy::RawCompress(bytes.data(), bytes.size(),
                        out.Reserve(snappy::MaxCompressedLength(bytes.size())), &size);
  } else if (codec == Codec::kLz4) {
    if (level > 9) return UsageError("the compression level must be at most 9");
    LZ4F_preferences_t preferences{};
    preferences.compressionLevel = level <= 0 ? 0 : level + 2;
    const size_t room = LZ4F_compressFrameBound(bytes.size(), &preferences);
    size = LZ4F_compressFrame(out.Reserve(room), room, bytes.data(), bytes.size(), &preferences);
    if (LZ4F_isError(size) != 0) return absl::InternalError(LZ4F_getErrorName(size));
  } else if (codec == Codec::kZstd) {
    const size_t room = ZSTD_compressBound(bytes.size());
    size = ZSTD_compress(out.Reserve(room), room, bytes.data(), bytes.size(), std::max(level, 0));
    if (ZSTD_isError(size) != 0) return absl::InternalError(ZSTD_getErrorName(size));
  } else {
    return Deflate(codec, level, bytes, out);
  }
  out.Truncate(out.size() + size);
  return absl::OkStatus();
}

std::unique_ptr<ByteFilter> NewDecompressor(Codec codec) {
  switch (codec) {
    case Codec::kGzip:
    case Codec::kPgzip:
      return NewGunzip();
    case Codec::kSnappy:
      return std::make_unique<Unsnappy>();
    case Codec::kLz4:
      return std::make_unique<Unlz4>();
    case Codec::kZstd:
      return NewUnzstd();
    case Codec::kBzip2:
      return std::make_unique<Bunzipper>();
    default:
      return std::make_unique<Inflater>(codec);
  }
}

absl::Status Decompress(Codec codec, std::string_view bytes, ByteBuffer& out) {
  const auto keep = [&](std::string_view piece) {
    if (out.size() + piece.size() > kMaxUnpackedBytes) return TooMuchUnpacked();
    out.Append(piece);
    return absl::OkStatus();
  };
  const std::unique_ptr<ByteFilter> decompressor = NewDecompressor(codec);
  WEIR_RETURN_IF_ERROR(decompressor->Add(bytes, keep));
  return decompressor->Finish(keep);
}

}  // namespace weir::pipeline
