#include <isa-l/crc.h>
#include <nettle/hmac.h>
#include <nettle/md5.h>
#include <nettle/nettle-meta.h>
#include <nettle/sha1.h>
#include <nettle/sha2.h>
#include <xxhash.h>

#include <array>
#include <string>

#include "engine/bloblang/builtins.h"

namespace weir::bloblang {
namespace {

enum class Algorithm : uint8_t {
  kMd5,
  kSha1,
  kSha256,
  kSha512,
  kHmacSha1,
  kHmacSha256,
  kHmacSha512,
  kCrc32,
  kXxHash64,
  kFnv32,
};

Datum ExpectAlgorithm(Context& context, Datum value) {
  static constexpr std::array<std::string_view, 10> kAlgorithms{
      "md5",         "sha1",        "sha256", "sha512",   "hmac_sha1",
      "hmac_sha256", "hmac_sha512", "crc32",  "xxhash64", "fnv32"};
  return ExpectChoice(context, value, kAlgorithms);
}

const uint8_t* Unsigned(std::string_view text) {
  return reinterpret_cast<const uint8_t*>(text.data());
}

union HashState {
  md5_ctx md5;
  sha1_ctx sha1;
  sha256_ctx sha256;
  sha512_ctx sha512;
};

Datum Digest(const Call& call, const nettle_hash& hash, bool keyed) {
  if (keyed && call.text(1).empty()) return call.context.Fail("hash(): this algorithm needs a key");
  const std::string_view text = call.self.text();
  const std::span<char> digest = call.context.Allocate<char>(hash.digest_size);
  auto* const out = reinterpret_cast<uint8_t*>(digest.data());
  HashState state{};
  if (keyed) {
    HashState outer{};
    HashState inner{};
    hmac_set_key(&outer, &inner, &state, &hash, call[1].size(), Unsigned(call.text(1)));
    hmac_update(&state, &hash, text.size(), Unsigned(text));
    hmac_digest(&outer, &inner, &state, &hash, digest.size(), out);
  } else {
    hash.init(&state);
    hash.update(&state, text.size(), Unsigned(text));
    hash.digest(&state, digest.size(), out);
  }
  return Datum::Bytes({digest.data(), digest.size()});
}

uint32_t Fnv32(std::string_view text) {
  uint32_t hash = 2166136261U;
  for (const char byte : text) hash = (hash * 16777619U) ^ static_cast<uint8_t>(byte);
  return hash;
}

Datum Hash(const Call& call) {
  const std::string_view text = call.self.text();
  const auto algorithm = static_cast<Algorithm>(call.integer(0));
  if (algorithm < Algorithm::kCrc32) {
    const std::array hashes{&nettle_md5,  &nettle_sha1,   &nettle_sha256, &nettle_sha512,
                            &nettle_sha1, &nettle_sha256, &nettle_sha512};
    return Digest(call, *hashes[static_cast<size_t>(algorithm)], algorithm >= Algorithm::kHmacSha1);
  }
  if (algorithm == Algorithm::kCrc32) {
    const uint32_t big_endian = __builtin_bswap32(crc32_gzip_refl(0, Unsigned(text), text.size()));
    return Datum::Bytes(
        call.context.Copy({reinterpret_cast<const char*>(&big_endian), sizeof(big_endian)}));
  }
  const uint64_t hash =
      algorithm == Algorithm::kFnv32 ? Fnv32(text) : XXH64(text.data(), text.size(), 0);
  return Datum::Bytes(call.context.Copy(std::to_string(hash)));
}

constexpr auto kHashMethods = std::to_array<Builtin>({
    {"hash", kTexts, {Parameter{"algorithm", ExpectAlgorithm}, TextValue("key").Optional()}, Hash},
});

}  // namespace

std::span<const Builtin> HashMethods() { return kHashMethods; }

}  // namespace weir::bloblang
