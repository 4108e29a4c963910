#include "tests/restart/simulated_disk.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <thread>

#include "engine/common/descriptor.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"

namespace weir::test {

class SimulatedDisk::OpenFile final : public File {
 public:
  OpenFile(SimulatedDisk& disk, std::string path, std::shared_ptr<Node> node)
      : disk_(disk),
        path_(std::move(path)),
        node_(std::move(node)),
        reads_(disk.seed_ + node_->now.size()) {
    if (!is_input() || !disk_.life_.descriptors) return;
    copy_ = Descriptor(memfd_create("input", MFD_CLOEXEC));
    WriteAll(copy_.get(), node_->now);
    lseek(copy_.get(), 0, SEEK_SET);
  }

  absl::StatusOr<size_t> Read(uint64_t offset, std::span<char> into) override {
    // A fingerprint asks for no more than there is, and is not worth a step of the schedule.
    const bool for_events = is_input() && offset + into.size() > node_->now.size();
    if (for_events && disk_.life_.before_input_read) disk_.life_.before_input_read();
    AnnounceJournal();
    const std::lock_guard lock(disk_.mutex_);
    if (offset >= node_->now.size() || into.empty()) return size_t{0};
    const size_t all = std::min<uint64_t>(into.size(), node_->now.size() - offset);
    const size_t most = is_input() ? node_->now.size() / 6 + 1 : 2 * all;
    return node_->now.copy(into.data(), std::min<size_t>(all, reads_.Below(most) + 1), offset);
  }

  absl::Status Write(uint64_t offset, std::string_view bytes) override {
    AnnounceJournal();
    if (disk_.life_.slow) std::this_thread::sleep_for(std::chrono::microseconds(30));
    const std::lock_guard lock(disk_.mutex_);
    absl::Status status = disk_.Try("write", path_, offset + bytes.size() > node_->now.size());
    if (!status.ok() && disk_.changes_ > disk_.life_.faulty_change) return status;
    if (!status.ok()) bytes = bytes.substr(0, disk_.random_.Below(bytes.size() + 1));
    // In two steps, so that a power cut can tear it.
    const size_t half = bytes.size() / 2;
    WriteStep(offset, bytes.substr(0, half));
    WriteStep(offset + half, bytes.substr(half));
    return status;
  }

  absl::StatusOr<Facts> Stat() override {
    const std::lock_guard lock(disk_.mutex_);
    return Facts{node_->now.size()};
  }

  absl::Status Truncate(uint64_t size) override {
    const std::lock_guard lock(disk_.mutex_);
    WEIR_RETURN_IF_ERROR(disk_.Try("truncate", path_));
    node_->Change([size](std::string& bytes) { bytes.resize(size); });
    return absl::OkStatus();
  }

  absl::Status Sync() override {
    const std::lock_guard lock(disk_.mutex_);
    WEIR_RETURN_IF_ERROR(disk_.Try("sync", path_));
    node_->Sync();
    return absl::OkStatus();
  }

  int descriptor() const override { return copy_.get(); }

 private:
  bool is_input() const { return path_.starts_with("in"); }

  void AnnounceJournal() const {
    if (disk_.life_.before_journal_use && path_.find("journal") != kNotFound) {
      disk_.life_.before_journal_use();
    }
  }

  void WriteStep(uint64_t offset, std::string_view piece) {
    if (piece.empty()) return;
    node_->Change([offset, text = std::string(piece)](std::string& bytes) {
      bytes.resize(std::max<uint64_t>(bytes.size(), offset + text.size()));
      bytes.replace(offset, text.size(), text);
    });
  }

  SimulatedDisk& disk_;
  const std::string path_;
  const std::shared_ptr<Node> node_;
  /// Its own, so that the order of reads of different files decides nothing.
  Random reads_;
  Descriptor copy_;
};

namespace {

std::string Plain(const std::string& path) { return path.substr(path.starts_with("./") ? 2 : 0); }

}  // namespace

void SimulatedDisk::Begin(Life life) {
  if (life_.fault == Fault::kPowerCut) {
    for (auto& [path, directory] : directories_) {
      directory.LosePower(random_);
      for (const auto& [name, node] : directory.now) node->LosePower(random_);
    }
  }
  life_ = std::move(life);
  changes_ = 0;
  trace_ += "start\n";
}

SimulatedDisk::Cached<SimulatedDisk::Names>& SimulatedDisk::DirectoryFor(const std::string& path) {
  const size_t slash = path.rfind('/');
  return directories_[slash == kNotFound ? "." : path.substr(0, slash)];
}

absl::Status SimulatedDisk::Try(std::string_view what, const std::string& path, bool grows) {
  ++changes_;
  trace_ += Concat(what, " ", path, "\n");
  const bool fails = life_.fault == Fault::kOneFailure ? changes_ == life_.faulty_change
                                                       : life_.fault != Fault::kFull || grows;
  if (!met_fault() || !fails) return absl::OkStatus();
  return absl::UnknownError(Concat("simulated: cannot ", what, " ", path));
}

void SimulatedDisk::Put(const std::string& path, const std::string& bytes) {
  Cached<Names>& directory = DirectoryFor(path);
  directory.now[path] = directory.durable[path] = std::make_shared<Node>(Node{bytes, bytes});
}

std::map<std::string, std::string> SimulatedDisk::All() const {
  const std::lock_guard lock(mutex_);
  std::map<std::string, std::string> files;
  for (const auto& [path, directory] : directories_) {
    for (const auto& [name, node] : directory.now) files[name] = node->now;
  }
  return files;
}

std::optional<std::string> SimulatedDisk::Get(const std::string& path) const {
  const auto file = All().extract(path);
  return file ? std::optional(file.mapped()) : std::nullopt;
}

absl::StatusOr<std::unique_ptr<File>> SimulatedDisk::OpenTemporary(
    const std::string& /*directory*/) {
  const std::lock_guard lock(mutex_);
  WEIR_RETURN_IF_ERROR(Try("create", "a spill", /*grows=*/true));
  return std::make_unique<OpenFile>(*this, "a spill", std::make_shared<Node>());
}

absl::StatusOr<std::unique_ptr<File>> SimulatedDisk::OpenToRead(const std::string& path) {
  const std::lock_guard lock(mutex_);
  const Names& names = DirectoryFor(path).now;
  const auto found = names.find(Plain(path));
  if (found == names.end()) return absl::NotFoundError(path);
  return std::make_unique<OpenFile>(*this, path, found->second);
}

absl::StatusOr<std::unique_ptr<File>> SimulatedDisk::OpenToWrite(const std::string& path,
                                                                 Readers readers) {
  absl::StatusOr<std::unique_ptr<File>> file = OpenToRead(path);
  return file.ok() ? std::move(file) : Create(path, readers, "");
}

absl::StatusOr<std::unique_ptr<File>> SimulatedDisk::Create(const std::string& path,
                                                            Readers /*readers*/,
                                                            const std::string& /*replaces*/) {
  const std::lock_guard lock(mutex_);
  WEIR_RETURN_IF_ERROR(Try("create", path, /*grows=*/true));
  const auto node = std::make_shared<Node>();
  DirectoryFor(path).Change([path, node](Names& names) { names[Plain(path)] = node; });
  return std::make_unique<OpenFile>(*this, path, node);
}

absl::Status SimulatedDisk::Rename(const std::string& from, const std::string& to) {
  const std::lock_guard lock(mutex_);
  WEIR_RETURN_IF_ERROR(Try("rename", from));
  Cached<Names>& directory = DirectoryFor(to);
  directory.Change([from, to, node = directory.now.at(Plain(from))](Names& names) {
    names.erase(Plain(from));
    names[to] = node;
  });
  return absl::OkStatus();
}

absl::Status SimulatedDisk::Remove(const std::string& path) {
  const std::lock_guard lock(mutex_);
  WEIR_RETURN_IF_ERROR(Try("remove", path));
  DirectoryFor(path).Change([path](Names& names) { names.erase(Plain(path)); });
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> SimulatedDisk::List(const std::string& directory) {
  const std::lock_guard lock(mutex_);
  std::vector<std::string> names;
  for (const auto& [path, node] : directories_[directory].now) {
    names.push_back(path.substr(path.rfind('/') + 1));
  }
  return names;
}

absl::Status SimulatedDisk::SyncDirectory(const std::string& directory) {
  const std::lock_guard lock(mutex_);
  WEIR_RETURN_IF_ERROR(Try("sync", directory));
  directories_[directory].Sync();
  return absl::OkStatus();
}

absl::StatusOr<Disk::Lock> SimulatedDisk::LockDirectory(const std::string& /*directory*/) {
  return Lock();
}

}  // namespace weir::test
