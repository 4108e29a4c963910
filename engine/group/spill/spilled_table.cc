#include "engine/group/spill/spilled_table.h"

#include <algorithm>
#include <bit>
#include <numeric>
#include <utility>

#include "absl/container/fixed_array.h"
#include "absl/container/inlined_vector.h"
#include "engine/common/status_macros.h"

namespace weir {
namespace {

using Header = SpilledTable::Header;

// A range reads up to two buckets more than it needs.
constexpr uint64_t kBucketMemoryBytes = 16384;
constexpr uint64_t kMostBuckets = 65536;
constexpr uint64_t kReadAheadBytes = 4096;

size_t BucketOf(uint32_t hash, const Header& header) {
  return uint64_t{hash} << header.bucket_bits >> 32;
}

size_t BucketCount(const Header& header) { return size_t{1} << header.bucket_bits; }

template <class T>
std::span<char> BytesOf(T& object) {
  return {reinterpret_cast<char*>(&object), sizeof(T)};
}

bool ComesLater(const SpilledTable& left, const SpilledTable& right) {
  return left.header.id > right.header.id;
}

}  // namespace

uint64_t SpilledTable::records_offset() const {
  return offset + sizeof(Header) + BucketCount(header) * sizeof(uint64_t);
}

absl::Status SpilledTable::Read(HashRange range, size_t piece_bytes, TakeRecords take) const {
  if (ahead != nullptr)
    return take({ahead->Find(records_offset(), header.record_bytes), header.record_bytes});
  const auto find_bucket = [&](size_t bucket, uint64_t& start) {
    if (bucket == 0 || bucket == BucketCount(header)) return absl::OkStatus();
    return run->Read(offset + sizeof(Header) + bucket * sizeof(uint64_t), BytesOf(start));
  };
  uint64_t next = 0;
  uint64_t end = header.record_bytes;
  WEIR_RETURN_IF_ERROR(find_bucket(BucketOf(range.first, header), next));
  WEIR_RETURN_IF_ERROR(find_bucket(BucketOf(range.last, header) + 1, end));
  ByteBuffer buffer;
  while (next < end) {
    const size_t bytes = std::min(end - next, std::max(piece_bytes, RecordBytes(buffer.view())));
    WEIR_RETURN_IF_ERROR(run->AppendTo(buffer, records_offset() + next, bytes));
    next += bytes;
    const std::string_view whole = next == end ? buffer.view() : WholeRecords(buffer.view());
    WEIR_RETURN_IF_ERROR(take(whole));
    buffer.RemovePrefix(whole.size());
  }
  return absl::OkStatus();
}

uint64_t MemoryBytesOf(std::span<const SpilledTable> tables) {
  uint64_t bytes = 0;
  for (const SpilledTable& table : tables) bytes += table.header.memory_bytes;
  return bytes;
}

absl::Status SpilledQueue::Add(const Runs& runs) {
  for (const std::shared_ptr<const Run>& run : runs) WEIR_RETURN_IF_ERROR(Push({{}, run, 0}));
  return absl::OkStatus();
}

// Reads the header of a table, if its run has one there.
absl::Status SpilledQueue::Push(SpilledTable table) {
  const uint64_t left = table.run->size() - table.offset;
  if (left == 0) return absl::OkStatus();
  if (table.ahead == nullptr || table.ahead->Find(table.offset, sizeof(Header)) == nullptr) {
    auto ahead = std::make_shared<SpilledTable::ReadAhead>(SpilledTable::ReadAhead{table.offset});
    WEIR_RETURN_IF_ERROR(
        table.run->AppendTo(ahead->bytes, table.offset, std::min(left, kReadAheadBytes)));
    table.ahead = std::move(ahead);
  }
  table.header = LoadAs<Header>(table.ahead->Find(table.offset, sizeof(Header)));
  if (table.ahead->Find(table.records_offset(), table.header.record_bytes) == nullptr)
    table.ahead.reset();
  heads_.push_back(std::move(table));
  std::push_heap(heads_.begin(), heads_.end(), ComesLater);
  return absl::OkStatus();
}

absl::StatusOr<SpilledTable> SpilledQueue::Take() {
  std::pop_heap(heads_.begin(), heads_.end(), ComesLater);
  SpilledTable table = std::move(heads_.back());
  heads_.pop_back();
  WEIR_RETURN_IF_ERROR(
      Push({{}, table.run, table.records_offset() + table.header.record_bytes, table.ahead}));
  return table;
}

absl::Status SpilledTableWriter::Write(const Table& table) {
  if (table.groups.size() == 0) return absl::OkStatus();
  Begin({table.id, table.bytes(), table.groups.size(), 0, table.worker});
  WEIR_RETURN_IF_ERROR(Add(table));
  return End();
}

void SpilledTableWriter::Begin(const Header& expected) {
  const uint64_t buckets =
      std::min({expected.memory_bytes / kBucketMemoryBytes, 4 * expected.groups, kMostBuckets});
  table_.header = {.id = expected.id,
                   .worker = expected.worker,
                   .bucket_bits = static_cast<uint32_t>(std::bit_width(buckets / 2))};
  table_.offset = out_.position();
  starts_.clear();
  const size_t bytes = table_.records_offset() - table_.offset;
  out_.buffer().SetEnd(std::fill_n(out_.buffer().Reserve(bytes), bytes, 0));
}

absl::Status SpilledTableWriter::Add(const Table& part) {
  struct Group {
    const char* entry;
    Place place;
  };
  Header& header = table_.header;
  const std::span<const KeyTable::Item> items = part.groups.items();
  header.groups += items.size();
  header.memory_bytes += part.bytes();
  absl::InlinedVector<uint32_t, 4> ends(BucketCount(header));
  for (const KeyTable::Item& item : items) ++ends[BucketOf(item.hash, header)];
  std::exclusive_scan(ends.begin(), ends.end(), ends.begin(), uint32_t{0});
  absl::FixedArray<Group> groups(items.size());
  for (const KeyTable::Item& item : items) {
    groups[ends[BucketOf(item.hash, header)]++] = {item.entry, item.place};
  }

  constexpr size_t kAhead = 16;
  for (size_t bucket = 0, at = 0; at < items.size(); ++at) {
    plan_.Prefetch(groups[std::min(at + kAhead, items.size() - 1)].entry);
    const uint64_t start = out_.position();
    while (at == ends[bucket]) ++bucket;
    if (starts_.size() <= bucket) starts_.resize(bucket + 1, start - table_.records_offset());
    records_.Append(groups[at].entry, groups[at].place, out_.buffer());
    if (const uint64_t bytes = out_.position() - start; bytes >= large_bytes_) {
      const Key key = plan_.KeyOf(groups[at].entry);
      large_.push_back({{key.bytes, key.size}, header.id, start, bytes});
    }
    WEIR_RETURN_IF_ERROR(out_.FlushIfFull());
  }
  return absl::OkStatus();
}

absl::Status SpilledTableWriter::End() {
  table_.header.record_bytes = out_.position() - table_.records_offset();
  starts_.resize(BucketCount(table_.header), table_.header.record_bytes);
  WEIR_RETURN_IF_ERROR(out_.Patch(table_.offset, {BytesOf(table_.header).data(), sizeof(Header)}));
  return out_.Patch(table_.offset + sizeof(Header), {reinterpret_cast<const char*>(starts_.data()),
                                                     starts_.size() * sizeof(uint64_t)});
}

}  // namespace weir
