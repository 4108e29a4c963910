// Processors that pack messages and unpack them.

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "aggregators/json_text.h"
#include "engine/bloblang/csv.h"
#include "engine/bloblang/json.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/pipeline/archives.h"
#include "engine/pipeline/builder.h"
#include "engine/pipeline/codecs.h"
#include "engine/pipeline/confined_path.h"

namespace weir::pipeline {
namespace {

// The first two are in the order of ArchiveFormat.
enum class Packing : uint8_t {
  kTar,
  kZip,
  kBinary,
  kLines,
  kJsonArray,
  kConcatenate,
  kJsonMap,
  kJsonDocuments,
  kCsv
};

void NeedArchiveLibrary(Packing packing, Fields& fields) {
  if (packing > Packing::kZip) return;
  if (const absl::Status status = LoadArchiveLibrary(); !status.ok())
    fields.Refuse("format", Std(status.message()));
}

absl::Status AsStatus(Datum result) {
  return result.failed() ? absl::DataLossError(Absl(result.text())) : absl::OkStatus();
}

void AppendBigEndian(size_t number, ByteBuffer& out) {
  for (int shift = 24; shift >= 0; shift -= 8) out.Append(static_cast<char>(number >> shift));
}

bool TakeBigEndian(std::string_view& bytes, size_t& number) {
  if (bytes.size() < 4) return false;
  number = __builtin_bswap32(LoadAs<uint32_t>(bytes.data()));
  bytes.remove_prefix(4);
  return true;
}

class Archive final : public Processor {
 public:
  explicit Archive(const Settings& settings) : Archive(settings.builder, settings.fields()) {}

  void Process(Batch batch, Work& work, Batches& out) const override {
    Message packed = batch[0];
    const absl::Status status =
        packing_ == Packing::kJsonArray ? PackJson(batch, work, packed) : Pack(batch, work, packed);
    if (status.ok()) return out.AddBatch({&packed, 1});
    for (Message& message : batch) work.Flag(message, Concat("archive: ", status.message()));
    out.AddBatch(batch);
  }

 private:
  Archive(Builder& builder, Fields&& fields) : path_(builder.InterpolationOf(fields["path"])) {
    static constexpr std::array<std::string_view, 6> kNames{"tar",   "zip",        "binary",
                                                            "lines", "json_array", "concatenate"};
    packing_ = static_cast<Packing>(fields.Choice("format", kNames));
    NeedArchiveLibrary(packing_, fields);
  }

  static absl::Status PackJson(Batch batch, Work& work, Message& packed) {
    const std::span items(work.arena().Allocate<Datum>(batch.size()), batch.size());
    for (size_t at = 0; at < batch.size(); ++at) {
      WEIR_RETURN_IF_ERROR(AsStatus(items[at] = batch[at].Document(work.arena())));
    }
    packed.SetDocument(Datum::Array(items));
    return absl::OkStatus();
  }

  absl::Status Pack(Batch batch, Work& work, Message& packed) const {
    bloblang::TextBuilder text;
    ByteBuffer& bytes = text.buffer();
    std::vector<ArchiveEntry> entries;
    bloblang::Context& context = work.ContextFor(batch);
    if (packing_ == Packing::kBinary) AppendBigEndian(batch.size(), bytes);
    for (size_t at = 0; at < batch.size(); ++at) {
      const std::string_view content = batch[at].Text(work.arena());
      if (packing_ == Packing::kBinary) AppendBigEndian(content.size(), bytes);
      if (packing_ == Packing::kLines && at > 0) bytes.Append('\n');
      packing_ <= Packing::kZip ? entries.push_back({EntryName(context, at, work), content})
                                : bytes.Append(content);
    }
    if (packing_ <= Packing::kZip)
      WEIR_RETURN_IF_ERROR(WriteArchive(static_cast<ArchiveFormat>(packing_), entries, bytes));
    packed.SetText(bloblang::CopyText(bytes.view(), work.arena()));
    return absl::OkStatus();
  }

  std::string_view EntryName(bloblang::Context& context, size_t at, Work& work) const {
    const Datum name = path_.Evaluate(context, at);
    // A name that ends in a slash would be extracted as a folder, without its bytes.
    if (name.failed() || !path_.Allows(name.text()) || name.text().ends_with('/')) {
      warnings_.Warn(work, "archive: an entry is named by its index",
                     name.failed() ? std::string(name.text())
                                   : Quoted(name.text()) + " is not a file inside the archive");
    } else if (name.size() > 0) {
      return name.text();
    }
    return work.arena().Copy(std::to_string(at));
  }

  const ConfinedPath path_;
  Packing packing_;
  WarningBudget warnings_;
};

// The parts of one message.
class Unpacking {
 public:
  Unpacking(Message& whole, Work& work, Batches& parts)
      : whole_(whole), work_(work), parts_(parts) {}

  absl::Status Run(Packing packing, std::string_view delimiter) {
    WEIR_RETURN_IF_ERROR(Cut(packing, delimiter));
    return has_room() ? absl::OkStatus() : TooMuchUnpacked();
  }

 private:
  bool has_room() const { return parts_.all().size() <= kMaxUnpackedParts; }
  std::string_view text() const { return whole_.Text(work_.arena()); }

  Message& AddPart() {
    parts_.Add(whole_);
    return parts_.all().back();
  }

  absl::Status Cut(Packing packing, std::string_view delimiter) {
    switch (packing) {
      case Packing::kBinary:
        return Binary(text());
      case Packing::kLines:
        return Lines(text());
      case Packing::kJsonArray:
        return Entries(whole_.Document(work_.arena()), bloblang::kArrays);
      case Packing::kJsonMap:
        return Entries(whole_.Document(work_.arena()), bloblang::kObjects);
      case Packing::kJsonDocuments:
        return Documents(text());
      case Packing::kCsv:
        return Csv(delimiter);
      default:
        return Files(static_cast<ArchiveFormat>(packing));
    }
  }

  absl::Status Files(ArchiveFormat format) {
    std::vector<ArchiveEntry> entries;
    WEIR_RETURN_IF_ERROR(ReadArchive(format, text(), work_.arena(), entries));
    for (const auto& [name, bytes] : entries) {
      Message& part = AddPart();
      part.SetText(bytes);
      if (!name.empty()) work_.SetMetadata(part, "archive_filename", Datum::String(name));
    }
    return absl::OkStatus();
  }

  absl::Status Binary(std::string_view bytes) {
    size_t count = 0;
    bool is_whole = TakeBigEndian(bytes, count);
    for (size_t size = 0; is_whole && count > 0 && has_room(); --count) {
      is_whole = TakeBigEndian(bytes, size) && size <= bytes.size();
      AddPart().SetText(bytes.substr(0, size));
      bytes.remove_prefix(std::min(size, bytes.size()));
    }
    return is_whole ? absl::OkStatus() : absl::DataLossError("the data is cut short");
  }

  absl::Status Lines(std::string_view rest) {
    for (size_t end = 0; end != std::string_view::npos && has_room(); rest.remove_prefix(end + 1)) {
      end = rest.find('\n');
      AddPart().SetText(rest.substr(0, end));
    }
    return absl::OkStatus();
  }

  absl::Status Entries(Datum container, bloblang::Types expected) {
    if (!container.in(expected))
      return AsStatus(work_.ContextFor({}).WrongType(container, expected));
    for (size_t at = 0; at < container.size() && has_room(); ++at) {
      Message& part = AddPart();
      part.SetDocument(expected == bloblang::kArrays ? container.items()[at]
                                                     : container.members()[at].value);
      if (expected == bloblang::kObjects)
        work_.SetMetadata(part, "archive_key", Datum::String(container.members()[at].name));
    }
    return absl::OkStatus();
  }

  absl::Status Documents(std::string_view rest) {
    for (std::string_view json; has_room() && !(json = bloblang::TakeJsonValue(rest)).empty();) {
      const Datum document = bloblang::ParseJson(json, bloblang::Numbers::kDoubles, work_.arena());
      WEIR_RETURN_IF_ERROR(AsStatus(document));
      AddPart().SetDocument(document);
    }
    return absl::OkStatus();
  }

  absl::Status Csv(std::string_view delimiter) {
    bloblang::Context context(work_.arena(), {});
    try {
      return Entries(bloblang::ParseCsv(context, text(), {delimiter}, true), bloblang::kArrays);
    } catch (const bloblang::LimitReached&) {
      return TooMuchUnpacked();
    }
  }

  Message& whole_;
  Work& work_;
  Batches& parts_;
};

class Unarchive final : public Processor {
 public:
  explicit Unarchive(const Settings& settings) {
    static constexpr std::array<std::string_view, 8> kNames{
        "tar", "zip", "binary", "lines", "json_array", "json_map", "json_documents", "csv"};
    Fields fields = settings.fields();
    if (const std::string format = fields.Text("format"); format.starts_with("csv:")) {
      delimiter_ = format.substr(4);
      if (!bloblang::IsCsvDelimiter(delimiter_))
        fields.Refuse("format", "the delimiter must be one character");
      return;
    }
    const size_t choice = fields.Choice("format", kNames);
    packing_ = static_cast<Packing>(
        choice < static_cast<size_t>(Packing::kConcatenate) ? choice : choice + 1);
    NeedArchiveLibrary(packing_, fields);
  }

  void Process(Batch batch, Work& work, Batches& out) const override {
    const Work::Scratch parts(work);
    for (Message& message : batch) {
      parts->Clear();
      const absl::Status status = Unpacking(message, work, *parts).Run(packing_, delimiter_);
      if (!status.ok()) work.Flag(message, Concat("unarchive: ", status.message()));
      out.Add(status.ok() ? parts->all() : Batch(&message, 1));
    }
    out.EndBatch();
  }

 private:
  Packing packing_ = Packing::kCsv;
  std::string delimiter_ = ",";
};

template <bool kCompresses>
class Recode final : public Processor {
 public:
  explicit Recode(const Settings& settings) {
    Fields fields = settings.fields();
    codec_ = static_cast<Codec>(fields.Choice(
        "algorithm", std::span(kCodecNames).first(kCodecNames.size() - (kCompresses ? 1 : 0))));
    if (kCompresses) level_ = static_cast<int>(fields.Integer("level", -1, INT32_MIN, INT32_MAX));
  }

  void Process(Batch batch, Work& work, Batches& out) const override {
    for (Message& message : batch) {
      bloblang::TextBuilder result;
      const std::string_view bytes = message.Text(work.arena());
      const absl::Status status = kCompresses ? Compress(codec_, level_, bytes, result.buffer())
                                              : Decompress(codec_, bytes, result.buffer());
      if (status.ok()) {
        message.SetText(bloblang::CopyText(result.view(), work.arena()));
      } else {
        work.Flag(message, Concat(kCompresses ? "compress: " : "decompress: ", status.message()));
      }
    }
    out.AddBatch(batch);
  }

 private:
  Codec codec_;
  int level_ = 0;
};

constexpr auto kPackingProcessors = std::to_array<ProcessorKind>({
    {"archive", MakeProcessor<Archive>},
    {"unarchive", MakeProcessor<Unarchive>},
    {"compress", MakeProcessor<Recode<true>>},
    {"decompress", MakeProcessor<Recode<false>>},
});

}  // namespace

std::span<const ProcessorKind> PackingProcessors() { return kPackingProcessors; }

}  // namespace weir::pipeline
