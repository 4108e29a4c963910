// The `file` and `stdout` outputs. They all write through one stage, so that messages keep their
// order where several name one file.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "aggregators/json_text.h"
#include "engine/common/descriptor.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/pipeline/builder.h"
#include "engine/pipeline/confined_path.h"
#include "engine/pipeline/runtime.h"

namespace weir::pipeline {
namespace {

// What one block has for one file.
struct FileText {
  // Enough to make a message again, should the write fail.
  struct Entry {
    size_t begin;
    size_t size;
    bloblang::Trace trace;
  };

  // Empty for standard output.
  std::string path;
  bool is_named_by_message = false;
  // The output that last checked the path.
  const Stage* allowed_by = nullptr;
  // Where a message that replaces the whole file begins, if one does.
  std::optional<size_t> replacement;
  ByteBuffer bytes;
  std::vector<Entry> entries;
};

class FileParcel final : public Parcel {
 public:
  void Clear() override {
    constexpr size_t kMostKeptFiles = 32;
    used_ = 0;
    positions_.clear();
    if (files_.size() > kMostKeptFiles) files_.clear();
  }

  FileText* Find(std::string_view path) {
    if (used_ > kFewFiles) {
      const auto found = positions_.find(Absl(path));
      return found == positions_.end() ? nullptr : &files_[found->second];
    }
    const auto found = std::ranges::find(files(), path, &FileText::path);
    return found == files().end() ? nullptr : &*found;
  }

  FileText& Add(std::string_view path, bool is_named_by_message) {
    if (used_ == files_.size()) files_.emplace_back();
    FileText& file = files_[used_++];
    file.path = path;
    file.is_named_by_message = is_named_by_message;
    file.replacement.reset();
    file.bytes.Clear();
    file.entries.clear();
    while (used_ > kFewFiles && positions_.size() < used_)
      positions_.emplace(files_[positions_.size()].path, positions_.size());
    return file;
  }

  std::span<FileText> files() { return {files_.data(), used_}; }

 private:
  static constexpr size_t kFewFiles = 8;

  std::vector<FileText> files_;
  size_t used_ = 0;
  absl::flat_hash_map<std::string, size_t> positions_;
};

class FileWriter final : public SerialStage {
 public:
  std::unique_ptr<Parcel> NewParcel() const override { return std::make_unique<FileParcel>(); }

  absl::Status Start(Runtime& runtime) override {
    for (const std::string& path : runtime.graph().input_paths) {
      struct stat info {};
      if (path == "-" && runtime.ports().read) continue;
      if ((path == "-" ? fstat(STDIN_FILENO, &info) : stat(path.c_str(), &info)) == 0)
        inputs_.push_back(info);
    }
    for (const std::string& path : runtime.graph().output_paths) {
      struct stat info {};
      if (path == "-" && !runtime.ports().write)
        return UsageError("the config writes to stdout, and the ports have no write");
      if (path != "-" && stat(path.c_str(), &info) == 0 && IsInput(info))
        return UsageError(path, " is both an input and an output");
    }
    return absl::OkStatus();
  }

  absl::Status Commit(Parcel& parcel, Work& work) override {
    for (const FileText& file : static_cast<FileParcel&>(parcel).files()) {
      bool blames_path = false;
      absl::Status status = file.path.empty() ? work.runtime.ports().write(file.bytes.view())
                                              : WriteFile(file, blames_path);
      if (status.ok()) {
        work.tally.delivered += file.entries.size();
        continue;
      }
      const auto has_fallback = [](const FileText::Entry& entry) {
        return entry.trace.ticket != nullptr;
      };
      if (!(blames_path && file.is_named_by_message) &&
          !std::ranges::all_of(file.entries, has_fallback))
        return status;
      const std::string_view bytes = bloblang::CopyText(file.bytes.view(), work.arena());
      const Work::Scratch failed(work);
      for (const FileText::Entry& entry : file.entries) {
        Message message(bytes.substr(entry.begin, entry.size));
        message.trace = entry.trace;
        failed->Add(message);
      }
      work.Fail(failed->all(), Std(status.message()));
    }
    return absl::OkStatus();
  }

  absl::Status Close() override {
    open_.clear();
    return absl::OkStatus();
  }

 private:
  bool IsInput(const struct stat& info) const {
    return S_ISREG(info.st_mode) && std::ranges::any_of(inputs_, [&](const struct stat& input) {
             return SameFile(input, info);
           });
  }

  absl::StatusOr<int> Open(const std::string& path, bool& blames_path) {
    constexpr size_t kMostOpenFiles = 512;
    if (const auto found = open_.find(path); found != open_.end()) return found->second.get();
    // Any one will do: closing them all would miss every time with a few more files than that.
    if (open_.size() == kMostOpenFiles) open_.erase(open_.begin());
    const auto open_file = [&] {
      return Descriptor(open(path.c_str(), O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC, 0666));
    };
    Descriptor file = open_file();
    std::error_code error;
    if (!file.is_open() && (errno == ENOENT || errno == EMFILE)) {
      if (errno == EMFILE) open_.clear();
      if (path.find('/') != std::string::npos)
        std::filesystem::create_directories(std::filesystem::path(path).parent_path(), error);
      if (!error) file = open_file();
    }
    struct stat info {};
    if (!file.is_open() || fstat(file.get(), &info) != 0) {
      const int cause = error ? error.value() : errno;
      blames_path =
          cause != ENOSPC && cause != EDQUOT && cause != EROFS && cause != EIO && cause != EMFILE;
      return SystemError("write", path, cause);
    }
    blames_path = IsInput(info);
    if (blames_path)
      return absl::FailedPreconditionError(Concat(path, " is both an input and an output"));
    return (open_[path] = std::move(file)).get();
  }

  absl::Status WriteFile(const FileText& file, bool& blames_path) {
    WEIR_ASSIGN_OR_RETURN(const int descriptor, Open(file.path, blames_path));
    // A device cannot be truncated, and need not be.
    if (file.replacement && ftruncate(descriptor, 0) != 0 && errno != EINVAL)
      return SystemError("write", file.path);
    const std::string_view bytes = file.bytes.view().substr(file.replacement.value_or(0));
    return WriteAll(descriptor, bytes) ? absl::OkStatus() : SystemError("write", file.path);
  }

  std::vector<struct stat> inputs_;
  absl::flat_hash_map<std::string, Descriptor> open_;
};

class FileOutput final : public Stage {
 public:
  FileOutput(const Settings& settings, bool is_standard)
      : writer_(settings.builder.Shared<FileWriter>()) {
    Fields fields = settings.fields();
    if (!is_standard) path_.emplace(settings.builder.InterpolationOf(fields.Required("path")));
    if (!path_ || path_->is_constant()) {
      if (path_ && path_->constant().empty() && fields.Find("path") != nullptr)
        fields.Refuse("path", "it is empty");
      settings.builder.graph().output_paths.push_back(
          !path_ ? "-" : (path_->constant() == "-" ? "./-" : path_->constant()));
    }
    const std::string codec = fields.Text("codec", "lines");
    if (codec.starts_with("delim:") && codec.size() > 6) {
      suffix_ = codec.substr(6);
      return;
    }
    static constexpr std::array<std::string_view, 4> kCodecs{"lines", "append", "all-bytes",
                                                             "delim:X"};
    const size_t choice = fields.Choice("codec", kCodecs, 0);
    if (choice == 0) suffix_.push_back('\n');
    truncates_ = choice == 2 && !is_standard;
  }

  void Write(Batch batch, Work& work) override {
    bloblang::Context* context = &work.ContextFor(batch);
    for (size_t at = 0; at < batch.size(); ++at) {
      const Datum fault = Put(*context, at, work);
      if (!fault.failed()) continue;
      work.Fail(batch.subspan(at, 1), fault.text());
      context = &work.ContextFor(batch);
    }
  }

 private:
  // Nothing, or why the message cannot be written.
  Datum Put(bloblang::Context& context, size_t at, Work& work) const {
    Message& message = context.batch[at];
    WEIR_EVALUATE(content, message.TextOrFailure(work.arena()));
    WEIR_EVALUATE(path, path_ ? path_->Evaluate(context, at) : Datum::String({}));
    auto& parcel = work.ParcelFor<FileParcel>(*writer_);
    FileText* file = parcel.Find(path.text());
    if (file == nullptr || file->allowed_by != this) {
      if (path_ && (path.size() == 0 || !path_->Allows(path.text()))) {
        return context.Fail("the path ", Quoted(path.text()),
                            " is not a file in the folder that the config names");
      }
      if (file == nullptr) file = &parcel.Add(path.text(), path_ && !path_->is_constant());
      file->allowed_by = this;
    }
    if (truncates_) file->replacement = file->bytes.size();
    file->entries.push_back({file->bytes.size(), content.size(), message.trace});
    file->bytes.Append(content.text());
    if (suffix_.size() == 1) {
      if (!content.text().ends_with(suffix_[0])) file->bytes.Append(suffix_[0]);
    } else if (!content.text().ends_with(suffix_)) {
      file->bytes.Append(suffix_);
    }
    return Datum::Nothing();
  }

  FileWriter* const writer_;
  std::optional<ConfinedPath> path_;
  std::string suffix_;
  bool truncates_ = false;
};

}  // namespace

Stage* AddFileOutput(const Settings& settings) {
  return settings.builder.Add<FileOutput>(settings, false);
}
Stage* AddStandardOutput(const Settings& settings) {
  return settings.builder.Add<FileOutput>(settings, true);
}

}  // namespace weir::pipeline
