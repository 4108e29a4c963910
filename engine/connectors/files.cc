#include "weir/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <future>
#include <optional>
#include <utility>

#include "engine/common/descriptor.h"
#include "engine/common/read_buffer.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/connectors/follow.h"
#include "engine/connectors/input_ledger.h"

namespace weir {
namespace {

// How often followed files are looked at while none of them grows.
constexpr absl::Duration kFollowPause = absl::Milliseconds(20);
constexpr size_t kDiskReadBytes = size_t{128} << 10;

bool MayRead(const std::string& path, const struct stat& info) {
  // For its owner the mode says it all, which saves a second walk of the path.
  return (info.st_uid == geteuid() && (info.st_mode & S_IRUSR) != 0) ||
         faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) == 0;
}

absl::StatusOr<InputFile> FindInput(const std::string& path) {
  InputFile file = {path};
  const bool found = file.is_standard_input()
                         ? fstat(STDIN_FILENO, &file.info) == 0
                         : stat(path.c_str(), &file.info) == 0 && MayRead(path, file.info);
  if (!found) return SystemError("read", file.name());
  if (S_ISDIR(file.info.st_mode)) return SystemError("read", file.name(), EISDIR);
  return file;
}

bool IsFollowed(const InputFile& file, const ReadOptions& options) {
  return options.follow != Follow::kNo && file.is_regular() && !file.is_standard_input();
}

absl::Status ReadByName(const InputFile& file, Producer& producer, const StopFlag& stop) {
  if (file.is_standard_input()) return producer.ReadFrom(STDIN_FILENO, stop.descriptor());
  // Opening a FIFO would wait for its writer, where `stop` could not reach.
  const Descriptor opened(open(file.path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY));
  if (!opened.is_open()) return SystemError("read", file.path);
  if (!file.is_regular()) {
    if (stop.Wait(absl::InfiniteDuration(), opened.get())) return absl::OkStatus();
    fcntl(opened.get(), F_SETFL, 0);
  }
  return producer.ReadFrom(opened.get(), stop.descriptor());
}

absl::Status ReadOpened(File& file, Producer& producer, const StopFlag& stop) {
  if (file.descriptor() >= 0) return producer.ReadFrom(file.descriptor(), stop.descriptor());
  const ReadBuffer buffer(kDiskReadBytes);
  for (uint64_t offset = 0; !stop.raised();) {
    WEIR_ASSIGN_OR_RETURN(const size_t got, file.Read(offset, buffer.span()));
    if (got == 0) break;
    WEIR_RETURN_IF_ERROR(producer.Push({buffer.data(), got}));
    offset += got + producer.Skip();
  }
  return absl::OkStatus();
}

absl::Status RaiseOnFailure(absl::Status status, StopFlag& stop) {
  if (!status.ok()) stop.Raise();
  return status;
}

}  // namespace

absl::StatusOr<std::vector<InputFile>> FindInputs(std::span<const std::string> paths) {
  std::vector<InputFile> files;
  for (const std::string& path : paths) {
    WEIR_ASSIGN_OR_RETURN(files.emplace_back(), FindInput(path));
  }
  return files;
}

struct FileReader::Source {
  InputFile file;
  ProducerOptions options;
  /// One of the two.
  std::optional<Follower> follower;
  std::optional<Producer> producer;
  /// For the ledger, once the producer has begun.
  InputPart part;
};

absl::StatusOr<FileReader> FileReader::Open(Engine& engine, std::span<const InputFile> files,
                                            const ReadOptions& options) {
  return Open(engine, files, options, nullptr);
}

absl::StatusOr<FileReader> FileReader::Open(Engine& engine, std::span<const InputFile> files,
                                            const ReadOptions& options, InputLedger* ledger) {
  FileReader reader(engine, options, ledger);
  const std::vector<std::string> keys =
      ledger != nullptr ? SourceKeys(files) : std::vector<std::string>();
  for (size_t index = 0; index < files.size(); ++index) {
    // Without checkpoints, a key need only differ from the others.
    const std::string key = keys.empty() ? Concat(index, ":", files[index].path) : keys[index];
    WEIR_RETURN_IF_ERROR(reader.Add(files[index], key));
  }
  return reader;
}

absl::Status FileReader::Add(const InputFile& file, const std::string& key) {
  const std::vector<InputPart> parts =
      ledger_ != nullptr ? ledger_->PartsOf(key) : std::vector<InputPart>();
  const bool followed = IsFollowed(file, options_);
  const bool ended = parts.size() == 1 && parts[0].position.ended;
  if (ended && !followed) return absl::OkStatus();
  const bool tailed = followed || (!parts.empty() && parts[0].kind == InputPart::Kind::kFollowed);
  const auto source = std::make_shared<Source>(Source{file,
                                                      {.name = file.name(),
                                                       .source = key,
                                                       .input = options_.input,
                                                       .live = !file.is_regular() || tailed}});
  sources_.push_back(source);
  if (tailed) {
    source->follower.emplace(*engine_, source->options, ledger_);
    return source->follower->Open(parts, options_.follow == Follow::kFromEnd);
  }
  if (ledger_ != nullptr) {
    source->part = parts.empty() ? ledger_->NewPart() : parts[0];
    source->options = source->part.Identify(source->options);
  }
  WEIR_ASSIGN_OR_RETURN(source->producer, engine_->NewProducer(source->options));
  return absl::OkStatus();
}

absl::Status FileReader::Run(StopFlag& stop) {
  const bool at_once = options_.at_once || options_.follow != Follow::kNo;
  std::vector<Source*> in_order;
  std::vector<Source*> followed;
  std::vector<std::future<absl::Status>> others;
  for (const std::shared_ptr<Source>& source : sources_) {
    if (IsFollowed(source->file, options_)) {
      followed.push_back(source.get());
    } else if (at_once && !source->file.is_regular() && sources_.size() > 1) {
      others.push_back(std::async(std::launch::async, [this, &stop, one = source.get()] {
        return RaiseOnFailure(ReadInOrder({&one, 1}, stop), stop);
      }));
    } else {
      in_order.push_back(source.get());
    }
  }
  absl::Status status = ReadInOrder(in_order, stop);
  if (status.ok() && !followed.empty()) status = FollowAll(followed, stop);
  status = RaiseOnFailure(status, stop);
  for (std::future<absl::Status>& other : others) status.Update(other.get());
  return status;
}

absl::Status FileReader::ReadWhole(Source& source, const StopFlag& stop) const {
  Producer& producer = *source.producer;
  if (ledger_ == nullptr) return ReadByName(source.file, producer, stop);
  WEIR_ASSIGN_OR_RETURN(const std::unique_ptr<File> opened,
                        ledger_->Begin(source.file, source.options.source, source.part));
  if (opened != nullptr) return ReadOpened(*opened, producer, stop);
  WEIR_RETURN_IF_ERROR(ReadByName(source.file, producer, stop));
  // The half line that a pipe was stopped in cannot be read again, so it must leave as a reject.
  return stop.raised() && !source.file.is_regular() ? producer.Interrupt() : absl::OkStatus();
}

absl::Status FileReader::ReadInOrder(std::span<Source* const> sources, StopFlag& stop) const {
  for (Source* source : sources) {
    WEIR_RETURN_IF_ERROR(source->follower ? source->follower->ReadToEnd(stop)
                                          : ReadWhole(*source, stop));
    if (stop.raised()) break;
    if (source->producer) WEIR_RETURN_IF_ERROR(source->producer->Close());
  }
  return absl::OkStatus();
}

absl::Status FileReader::FollowAll(std::span<Source* const> sources, StopFlag& stop) const {
  const ReadBuffer buffer(Follower::kBufferBytes);
  bool busy = false;
  do {
    busy = false;
    for (Source* source : sources) {
      WEIR_ASSIGN_OR_RETURN(const bool more, source->follower->Step(buffer.span()));
      busy |= more;
    }
    WEIR_RETURN_IF_ERROR(engine_->status());
  } while (!(busy ? stop.raised() : stop.Wait(kFollowPause)));
  // A last look, for what was written during the pause.
  for (Source* source : sources)
    WEIR_RETURN_IF_ERROR(source->follower->Step(buffer.span()).status());
  return absl::OkStatus();
}

}  // namespace weir
