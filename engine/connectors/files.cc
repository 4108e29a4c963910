#include "weir/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <future>
#include <utility>

#include "engine/common/descriptor.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/connectors/follow.h"

namespace weir {
namespace {

// How often followed files are looked at while none of them grows.
constexpr absl::Duration kFollowPause = absl::Milliseconds(20);

absl::StatusOr<InputFile> FindInput(const std::string& path) {
  InputFile file = {path};
  const bool found = file.is_standard_input()
                         ? fstat(STDIN_FILENO, &file.info) == 0
                         : stat(path.c_str(), &file.info) == 0 &&
                               faccessat(AT_FDCWD, path.c_str(), R_OK, AT_EACCESS) == 0;
  if (!found) return SystemError("read", file.name());
  if (S_ISDIR(file.info.st_mode)) return SystemError("read", file.name(), EISDIR);
  return file;
}

bool IsFollowed(const InputFile& file, const ReadOptions& options) {
  return options.follow != Follow::kNo && file.is_regular() && !file.is_standard_input();
}

absl::Status ReadWhole(const InputFile& file, Producer& producer, const StopFlag& stop) {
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

absl::StatusOr<FileReader> FileReader::Open(Engine& engine, std::span<const InputFile> files,
                                            const ReadOptions& options) {
  FileReader reader(engine, options);
  for (const InputFile& file : files) {
    // The number keeps a file that is named twice from being one source.
    ProducerOptions source = {.name = file.name(),
                              .source = Concat(reader.sources_.size(), ":", file.name()),
                              .input = options.input,
                              .live = !file.is_regular() || IsFollowed(file, options)};
    WEIR_ASSIGN_OR_RETURN(Producer producer, engine.NewProducer(source));
    reader.sources_.push_back({file, std::move(source), std::move(producer)});
  }
  return reader;
}

absl::Status FileReader::Run(StopFlag& stop) {
  const bool at_once = options_.at_once || options_.follow != Follow::kNo;
  std::vector<Source*> in_order;
  std::vector<Source*> followed;
  std::vector<std::future<absl::Status>> others;
  for (Source& source : sources_) {
    if (IsFollowed(source.file, options_)) {
      followed.push_back(&source);
    } else if (at_once && source.options.live && sources_.size() > 1) {
      others.push_back(std::async(std::launch::async, [this, &stop, one = &source] {
        return RaiseOnFailure(ReadInOrder({&one, 1}, stop), stop);
      }));
    } else {
      in_order.push_back(&source);
    }
  }
  absl::Status status = ReadInOrder(in_order, stop);
  if (status.ok() && !followed.empty()) status = FollowAll(followed, stop);
  status = RaiseOnFailure(status, stop);
  for (std::future<absl::Status>& other : others) status.Update(other.get());
  return status;
}

absl::Status FileReader::ReadInOrder(std::span<Source* const> sources, StopFlag& stop) const {
  for (Source* source : sources) {
    WEIR_RETURN_IF_ERROR(ReadWhole(source->file, source->producer, stop));
    if (stop.raised()) break;
    WEIR_RETURN_IF_ERROR(source->producer.Close());
  }
  return absl::OkStatus();
}

absl::Status FileReader::FollowAll(std::span<Source* const> sources, StopFlag& stop) const {
  std::vector<Follower> followers;
  for (Source* source : sources) {
    followers.emplace_back(*engine_, source->options, source->producer);
    WEIR_RETURN_IF_ERROR(followers.back().Open(options_.follow == Follow::kFromEnd));
  }
  std::string buffer(Follower::kBufferBytes, '\0');
  bool busy = false;
  do {
    busy = false;
    for (Follower& follower : followers) {
      WEIR_ASSIGN_OR_RETURN(const bool more, follower.Step(buffer));
      busy |= more;
    }
    WEIR_RETURN_IF_ERROR(engine_->status());
  } while (!(busy ? stop.raised() : stop.Wait(kFollowPause)));
  // A last look, for what was written during the pause.
  for (Follower& follower : followers) WEIR_RETURN_IF_ERROR(follower.Step(buffer).status());
  return absl::OkStatus();
}

}  // namespace weir
