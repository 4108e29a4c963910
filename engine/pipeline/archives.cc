#include "engine/pipeline/archives.h"

#include <archive.h>
#include <archive_entry.h>

#include <clocale>
#include <ctime>
#include <memory>
#include <string>

#include "engine/bloblang/datum.h"
#include "engine/common/status_macros.h"
#include "engine/connectors/shared_library.h"
#include "engine/pipeline/codecs.h"

#define WEIR_ARCHIVE(function) WEIR_LOADED(ArchiveLibrary(), archive_##function)

namespace weir::pipeline {
namespace {

const SharedLibrary& ArchiveLibrary() {
  static const SharedLibrary library("libarchive.so.13");
  return library;
}

using ArchiveHandle = std::unique_ptr<archive, int (*)(archive*)>;

// libarchive takes names to be in the thread's character set.
class Utf8Names {
 public:
  Utf8Names() {
    static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
    outer_ = uselocale(utf8);
  }
  Utf8Names(const Utf8Names&) = delete;
  Utf8Names& operator=(const Utf8Names&) = delete;
  ~Utf8Names() { uselocale(outer_); }

 private:
  locale_t outer_;
};

absl::Status Checked(const ArchiveHandle& handle, la_ssize_t result) {
  if (result >= ARCHIVE_WARN) return absl::OkStatus();
  const char* const message = WEIR_ARCHIVE(error_string)(handle.get());
  return absl::DataLossError(message == nullptr ? "the archive is damaged" : message);
}

la_ssize_t AppendToBuffer(archive* /*handle*/, void* buffer, const void* bytes, size_t size) {
  try {
    static_cast<ByteBuffer*>(buffer)->Append({static_cast<const char*>(bytes), size});
    return static_cast<la_ssize_t>(size);
  } catch (const std::bad_alloc&) {
    return -1;
  }
}

absl::Status ReadEntryData(const ArchiveHandle& handle, size_t most_bytes, ByteBuffer& data) {
  constexpr size_t kStepBytes = size_t{64} << 10;
  data.Clear();
  while (data.size() <= most_bytes) {
    const la_ssize_t size =
        WEIR_ARCHIVE(read_data)(handle.get(), data.Reserve(kStepBytes), kStepBytes);
    // Even a warning means that the data is wrong.
    if (size <= 0) return Checked(handle, size == 0 ? ARCHIVE_OK : ARCHIVE_FATAL);
    data.Truncate(data.size() + static_cast<size_t>(size));
  }
  return TooMuchUnpacked();
}

}  // namespace

absl::Status LoadArchiveLibrary() { return ArchiveLibrary().status(); }

absl::Status WriteArchive(ArchiveFormat format, std::span<const ArchiveEntry> entries,
                          ByteBuffer& out) {
  const Utf8Names names;
  const ArchiveHandle handle(WEIR_ARCHIVE(write_new)(), WEIR_ARCHIVE(write_free));
  const std::unique_ptr<archive_entry, void (*)(archive_entry*)> header(WEIR_ARCHIVE(entry_new)(),
                                                                        WEIR_ARCHIVE(entry_free));
  if (handle == nullptr || header == nullptr) throw std::bad_alloc();
  const auto set_format = format == ArchiveFormat::kTar
                              ? WEIR_ARCHIVE(write_set_format_pax_restricted)
                              : WEIR_ARCHIVE(write_set_format_zip);
  WEIR_RETURN_IF_ERROR(Checked(handle, set_format(handle.get())));
  WEIR_ARCHIVE(write_set_bytes_per_block)(handle.get(), 0);
  WEIR_RETURN_IF_ERROR(Checked(
      handle, WEIR_ARCHIVE(write_open)(handle.get(), &out, nullptr, AppendToBuffer, nullptr)));
  WEIR_ARCHIVE(entry_set_mode)(header.get(), AE_IFREG | 0666);
  WEIR_ARCHIVE(entry_set_mtime)(header.get(), std::time(nullptr), 0);
  for (const auto& [name, bytes] : entries) {
    WEIR_ARCHIVE(entry_copy_pathname)(header.get(), std::string(name).c_str());
    WEIR_ARCHIVE(entry_set_size)(header.get(), static_cast<la_int64_t>(bytes.size()));
    WEIR_RETURN_IF_ERROR(Checked(handle, WEIR_ARCHIVE(write_header)(handle.get(), header.get())));
    WEIR_RETURN_IF_ERROR(
        Checked(handle, WEIR_ARCHIVE(write_data)(handle.get(), bytes.data(), bytes.size())));
  }
  return Checked(handle, WEIR_ARCHIVE(write_close)(handle.get()));
}

absl::Status ReadArchive(ArchiveFormat format, std::string_view bytes, Arena& arena,
                         std::vector<ArchiveEntry>& entries) {
  const Utf8Names names;
  const ArchiveHandle handle(WEIR_ARCHIVE(read_new)(), WEIR_ARCHIVE(read_free));
  if (handle == nullptr) throw std::bad_alloc();
  const auto support = format == ArchiveFormat::kTar
                           ? WEIR_ARCHIVE(read_support_format_tar)
                           : WEIR_ARCHIVE(read_support_format_zip_seekable);
  WEIR_RETURN_IF_ERROR(Checked(handle, support(handle.get())));
  WEIR_RETURN_IF_ERROR(
      Checked(handle, WEIR_ARCHIVE(read_open_memory)(handle.get(), bytes.data(), bytes.size())));
  ByteBuffer data;
  for (size_t room = kMaxUnpackedBytes; entries.size() < kMaxUnpackedParts; room -= data.size()) {
    archive_entry* header = nullptr;
    const int result = WEIR_ARCHIVE(read_next_header)(handle.get(), &header);
    if (result == ARCHIVE_EOF) return absl::OkStatus();
    WEIR_RETURN_IF_ERROR(Checked(handle, result == ARCHIVE_RETRY ? ARCHIVE_FATAL : result));
    WEIR_RETURN_IF_ERROR(ReadEntryData(handle, room, data));
    const char* const name = WEIR_ARCHIVE(entry_pathname)(header);
    entries.push_back(
        {arena.Copy(name == nullptr ? "" : name), bloblang::CopyText(data.view(), arena)});
  }
  return TooMuchUnpacked();
}

}  // namespace weir::pipeline
