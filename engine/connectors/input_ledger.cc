#include "engine/connectors/input_ledger.h"

#include <filesystem>
#include <set>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir {
namespace {

constexpr std::string_view kPartIdPrefix = "input ";

std::string PartId(const InputPart& part) { return Concat(kPartIdPrefix, part.number); }

std::string_view NameInKey(std::string_view key) { return key.substr(key.find(':') + 1); }

std::string ReadablePath(const InputFile& file) {
  return file.is_standard_input() ? "/dev/stdin" : file.path;
}

Position PositionIn(const Cut& cut, const InputPart& part) {
  const auto found = cut.positions.find(PartId(part));
  return found == cut.positions.end() ? Position() : found->second;
}

void PutInputPart(const InputPart& part, StateWriter& out) {
  out.Count(part.number);
  out.Count(static_cast<uint64_t>(part.kind));
  part.fingerprint.Put(out);
  for (const uint64_t count : {part.inode, part.header_bytes, part.start}) out.Count(count);
}

InputPart TakeInputPart(StateReader& in) {
  const InputPart part{in.Count(),
                       static_cast<InputPart::Kind>(in.Count()),
                       Fingerprint::Take(in),
                       in.Count(),
                       in.Count(),
                       in.Count()};
  in.Check(part.kind <= InputPart::Kind::kFollowed && part.header_bytes <= part.start &&
           part.start <= part.fingerprint.size);
  return part;
}

}  // namespace

ProducerOptions InputPart::Identify(ProducerOptions options) const {
  options.id = PartId(*this);
  options.replays = true;
  return options;
}

std::vector<std::string> SourceKeys(std::span<const InputFile> files) {
  std::map<std::string, int> times_named;
  std::vector<std::string> keys;
  for (const InputFile& file : files) {
    const std::string name = std::filesystem::path(file.path).lexically_normal();
    keys.push_back(Concat(times_named[name]++, ":", name));
  }
  return keys;
}

void InputLedger::Take(StateReader& in, const Cut& cut) {
  saved_input_.records = in.Text();
  saved_input_.encoding = in.Text();
  last_number_ = in.Count();
  for (size_t sources = in.Size(); sources > 0; --sources) {
    const std::string source(in.Text());
    for (size_t parts = in.Size(); parts > 0; --parts) {
      InputPart part = TakeInputPart(in);
      part.position = PositionIn(cut, part);
      sources_[source][part.number] = part;
    }
  }
}

void InputLedger::Put(StateWriter& out, Cut& cut) {
  const std::lock_guard lock(mutex_);
  has_news_ = false;
  out.Text(options_.reading.input.records);
  out.Text(options_.reading.input.encoding);
  out.Count(last_number_);
  out.Count(sources_.size());
  std::set<std::string> ids;
  for (auto& [source, parts] : sources_) {
    // A followed name keeps its last file, and those that are still being read.
    for (auto part = parts.begin(); parts.size() > 1 && part != parts.end();) {
      part = PositionIn(cut, part->second).ended ? parts.erase(part) : std::next(part);
    }
    out.Text(source);
    out.Count(parts.size());
    for (const auto& [number, part] : parts) {
      PutInputPart(part, out);
      ids.insert(PartId(part));
    }
  }
  std::erase_if(cut.positions, [&](const auto& entry) {
    return entry.first.starts_with(kPartIdPrefix) && !ids.contains(entry.first);
  });
}

absl::Status InputLedger::Refuse(std::string_view name, std::string_view why) const {
  return absl::FailedPreconditionError(
      Concat("the checkpoint in ", options_.directory, " does not fit ", name, ": ", why,
             "; to start the job again, remove ", options_.directory));
}

absl::Status InputLedger::Check(std::span<const InputFile> files, bool finished) {
  const std::vector<std::string> keys = SourceKeys(files);
  const bool follows = options_.reading.follow != Follow::kNo;
  std::map<std::string, Parts> unnamed = std::exchange(sources_, {});
  const InputFile* unread = nullptr;
  for (size_t index = 0; index < files.size(); ++index) {
    const InputFile& file = files[index];
    auto saved = unnamed.extract(keys[index]);
    if (saved.empty()) {
      if (finished) return Refuse(file.name(), "the job has finished without it");
      if (file.is_regular() && !follows) unread = &file;
      continue;
    }
    const InputPart& first = saved.mapped().begin()->second;
    if (first.kind == InputPart::Kind::kWhole && !follows) {
      // The reader runs ahead of the cut, which may hold nothing of the last files in the ledger.
      if (unread != nullptr && first.position.offset > 0) {
        return Refuse(unread->name(), "it was not before " + file.name());
      }
      if (!first.position.ended) unread = &file;
    }
    WEIR_RETURN_IF_ERROR(CheckInput(file, saved.mapped(), finished));
    if (!saved.mapped().empty()) sources_.insert(std::move(saved));
  }
  for (const auto& [key, parts] : unnamed) {
    if (parts.begin()->second.kind == InputPart::Kind::kWhole) {
      return Refuse("these inputs", Concat(NameInKey(key), " is missing from them"));
    }
  }
  // They are kept in case they are named again, so that they are not read twice.
  sources_.merge(unnamed);
  return absl::OkStatus();
}

absl::Status InputLedger::CheckInput(const InputFile& file, Parts& parts, bool finished) {
  const InputPart part = parts.begin()->second;
  if ((part.kind != InputPart::Kind::kPipe) != file.is_regular()) {
    return Refuse(file.name(), file.is_regular() ? "it was a pipe" : "it was a regular file");
  }
  if (part.kind == InputPart::Kind::kPipe) {
    if (part.position.ended) return absl::OkStatus();
    options_.warn(Concat(file.name(),
                         " cannot be read again, so what it gives now is added to "
                         "the events that the checkpoint holds"));
    parts.clear();
    return absl::OkStatus();
  }
  const InputSpec& input = options_.reading.input;
  if (!finished &&
      (input.records != saved_input_.records || input.encoding != saved_input_.encoding)) {
    return Refuse(file.name(), "it was read with another --records or --encoding");
  }
  // A follower looks for its files by itself, since they may have been rotated.
  if (part.kind == InputPart::Kind::kFollowed) return absl::OkStatus();
  WEIR_ASSIGN_OR_RETURN(const std::unique_ptr<File> opened, disk_.OpenToRead(ReadablePath(file)));
  WEIR_ASSIGN_OR_RETURN(const bool same, part.fingerprint.Matches(*opened));
  if (!same) return Refuse(file.name(), "the file has been replaced or changed");
  if (part.position.ended && options_.reading.follow == Follow::kNo &&
      static_cast<uint64_t>(file.info.st_size) > part.fingerprint.size) {
    options_.warn(Concat(file.name(), " has grown; lines after its line ", part.position.lines,
                         ", where the job found its end, are not counted"));
  }
  return absl::OkStatus();
}

std::vector<InputPart> InputLedger::PartsOf(const std::string& source) const {
  const std::lock_guard lock(mutex_);
  std::vector<InputPart> parts;
  if (const auto found = sources_.find(source); found != sources_.end()) {
    for (const auto& [number, part] : found->second) parts.push_back(part);
  }
  return parts;
}

InputPart InputLedger::NewPart() {
  const std::lock_guard lock(mutex_);
  return {.number = ++last_number_};
}

void InputLedger::Record(const std::string& source, const InputPart& part) {
  const std::lock_guard lock(mutex_);
  has_news_ |= sources_[source].insert_or_assign(part.number, part).second;
}

void InputLedger::Forget(const std::string& source, const InputPart& part) {
  const std::lock_guard lock(mutex_);
  sources_[source].erase(part.number);
}

bool InputLedger::has_news() const {
  const std::lock_guard lock(mutex_);
  return has_news_;
}

absl::StatusOr<std::unique_ptr<File>> InputLedger::Begin(const InputFile& file,
                                                         const std::string& source,
                                                         InputPart part) {
  std::unique_ptr<File> opened;
  if (file.is_regular()) {
    WEIR_ASSIGN_OR_RETURN(opened, disk_.OpenToRead(ReadablePath(file)));
    WEIR_ASSIGN_OR_RETURN(part.fingerprint, Fingerprint::OfWhole(*opened));
    part.kind = InputPart::Kind::kWhole;
    part.inode = file.info.st_ino;
  }
  Record(source, part);
  // Standard input is read from where it stands.
  if (file.is_standard_input()) opened.reset();
  return opened;
}

}  // namespace weir
