#include "weir/arena.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>
#include <utility>

namespace weir {
namespace {

constexpr size_t kFirstChunkBytes = 512;
constexpr size_t kHugePageBytes = size_t{2} << 20;
constexpr size_t kLargestChunkBytes = 4 * kHugePageBytes;
// Arrays from this size on get a chunk of their own, which goes back to the system on release.
constexpr size_t kLargeArrayBytes = size_t{64} << 10;
constexpr size_t kSpareLists = std::bit_width(kLargeArrayBytes);

// One fault and one TLB entry for each 2 MiB is most of the speed of a large table.
void* MapHugePages(size_t bytes) {
  size_t space = bytes + kHugePageBytes;
  void* const mapped =
      mmap(nullptr, space, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapped == MAP_FAILED) throw std::bad_alloc();
  const size_t head = -reinterpret_cast<uintptr_t>(mapped) % kHugePageBytes;
  char* const start = static_cast<char*>(mapped) + head;
  if (head != 0) munmap(mapped, head);
  munmap(start + bytes, space - head - bytes);
  madvise(start, bytes, MADV_HUGEPAGE);
  return start;
}

}  // namespace

struct Arena::Chunk {
  Chunk* next;
  Chunk** link;  // what points to this chunk
  size_t bytes;

  void Unlink() {
    *link = next;
    if (next != nullptr) next->link = link;
    next = nullptr;
  }

  char* data() { return reinterpret_cast<char*>(this + 1); }
  char* end() { return reinterpret_cast<char*>(this) + bytes - kPadding; }
};

Arena::~Arena() {
  FreeChunks(chunks_);
  FreeChunks(large_arrays_);
}

Arena::Chunk* Arena::NewChunk(size_t bytes, Chunk*& list) {
  constexpr size_t kLargestPageBytes = size_t{64} << 10;
  const bool mapped = bytes >= kHugePageBytes;
  if (mapped) bytes = (bytes + kLargestPageBytes - 1) & ~(kLargestPageBytes - 1);
  auto* chunk = new (mapped ? MapHugePages(bytes) : operator new(bytes)) Chunk{list, &list, bytes};
  if (list != nullptr) list->link = &chunk->next;
  list = chunk;
  Account(static_cast<int64_t>(bytes));
  return chunk;
}

void Arena::Account(int64_t bytes) {
  bytes_ += static_cast<size_t>(bytes);
  if (meter_ != nullptr) meter_->fetch_add(bytes, std::memory_order_relaxed);
}

void Arena::SetMeter(std::atomic<int64_t>* meter) {
  const auto bytes = static_cast<int64_t>(bytes_);
  Account(-bytes);
  meter_ = meter;
  Account(bytes);
}

void Arena::FreeChunks(Chunk* list) {
  while (list != nullptr) {
    Chunk* const chunk = std::exchange(list, list->next);
    const size_t bytes = chunk->bytes;
    Account(-static_cast<int64_t>(bytes));
    if (bytes >= kHugePageBytes) {
      munmap(chunk, bytes);
    } else {
      operator delete(chunk);
    }
  }
}

void Arena::AddChunk(size_t bytes) {
  size_t usual = std::max(kFirstChunkBytes, bytes_);
  if (usual >= kHugePageBytes / 2) {
    usual = std::clamp(std::bit_floor(bytes_ / 4), kHugePageBytes, kLargestChunkBytes);
  }
  Chunk* const chunk = NewChunk(std::max(usual, bytes + sizeof(Chunk) + kPadding), chunks_);
  next_ = chunk->data();
  end_ = chunk->end();
}

void* Arena::AllocateArray(size_t bytes) {
  if (bytes >= kLargeArrayBytes) {
    return NewChunk(bytes + sizeof(Chunk) + kPadding, large_arrays_)->data();
  }
  const auto size_class = std::bit_width(bytes - 1);
  if (spare_arrays_ != nullptr && spare_arrays_[size_class] != nullptr) {
    void*& spare = spare_arrays_[size_class];
    return std::exchange(spare, *static_cast<void**>(spare));
  }
  return Allocate(std::bit_ceil(bytes));
}

void Arena::ReleaseArray(void* array, size_t bytes) {
  if (bytes >= kLargeArrayBytes) {
    Chunk* const chunk = static_cast<Chunk*>(array) - 1;
    chunk->Unlink();
    FreeChunks(chunk);
    return;
  }
  if (spare_arrays_ == nullptr) {
    spare_arrays_ = Allocate<void*>(kSpareLists);
    std::fill_n(spare_arrays_, kSpareLists, nullptr);
  }
  void*& spare = spare_arrays_[std::bit_width(bytes - 1)];
  *static_cast<void**>(array) = std::exchange(spare, array);
}

void* Arena::GrowArray(void* array, size_t bytes, size_t used, size_t new_bytes) {
  void* const grown = AllocateArray(new_bytes);
  if (array == nullptr) return grown;
  if (bytes >= kHugePageBytes) {
    MovePages(static_cast<Chunk*>(array) - 1, static_cast<Chunk*>(grown) - 1);
  } else {
    std::memcpy(grown, array, used);
    ReleaseArray(array, bytes);
  }
  return grown;
}

// A fresh page costs more than a copy, so the old array's pages become the start of the new one.
void Arena::MovePages(Chunk* from, Chunk* to) {
  from->Unlink();
  const size_t freed = from->bytes;
  const Chunk header = *to;
  if (mremap(from, freed, header.bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to) == MAP_FAILED) {
    // The kernel may have unmapped the target before it failed, so that is given up too.
    Chunk lost = header;
    lost.Unlink();
    FreeChunks(from);
    throw std::bad_alloc();
  }
  *to = header;
  Account(-static_cast<int64_t>(freed));
}

void Arena::Clear() {
  FreeChunks(std::exchange(large_arrays_, nullptr));
  spare_arrays_ = nullptr;
  if (chunks_ != nullptr && chunks_->bytes > kLargestChunkBytes) {
    FreeChunks(std::exchange(chunks_, nullptr));
    next_ = end_ = nullptr;
  } else if (chunks_ != nullptr) {
    FreeChunks(std::exchange(chunks_->next, nullptr));
    next_ = chunks_->data();
  }
}

}  // namespace weir
