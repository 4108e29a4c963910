// An input is the choice of a job, and then the records of its checkpoint. They are given valid
// checksums, so that what is wrong with them reaches the code that reads each one.

#include <sys/stat.h>

#include <map>
#include <memory>

#include "engine/checkpoint/sealed.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "tests/fuzz/targets.h"
#include "tests/restart/simulated_disk.h"
#include "weir/config.h"
#include "weir/restartable.h"

namespace weir::fuzz {
namespace {

constexpr std::string_view kFirstLine = "weir checkpoint 1\n";
constexpr std::string_view kBetweenRecords = "|~|";
constexpr const char* kCheckpointPath = "state/checkpoint";

std::vector<std::string> SavedJobs() {
  std::vector<std::string> jobs = StatefulJobs();
  jobs.emplace_back(
      "{by: k, time: t, every: 2s, slide: 1s, lateness: 0s, late: emit, format: csv}");
  jobs.emplace_back("{by: k, agg: sum(n), every: 1s, fill: true}");
  return jobs;
}

absl::StatusOr<std::unique_ptr<RestartableRun>> OpenSavedJob(size_t job,
                                                             std::shared_ptr<Disk> disk) {
  JobConfig config = ParseJobConfig(SavedJobs()[job]).value();
  config.options.workers = 1;
  config.options.disk = std::move(disk);
  config.options.clock = std::make_shared<ManualClock>(absl::FromUnixSeconds(1000));
  RestartOptions restart{.directory = "state",
                         .every = absl::InfiniteDuration(),
                         .inputs = {{"in"}},
                         .journal_name = "posted",
                         .output = "rows",
                         .stream = true};
  restart.inputs[0].info.st_mode = S_IFREG;
  const auto rows = [bytes = size_t{0}](const Rows& more) mutable {
    bytes += more.text.size() + 1;
    return bytes > kMostOutputBytes ? absl::AbortedError("enough") : absl::OkStatus();
  };
  const auto rejects = [](std::span<const Reject>) { return absl::OkStatus(); };
  return RestartableRun::Open(config.spec, {rows, rejects}, config.options, restart);
}

absl::Status RunSavedJob(RestartableRun& run, bool finish) {
  StopFlag stop;
  WEIR_RETURN_IF_ERROR(run.Begin());
  WEIR_RETURN_IF_ERROR(run.Read(stop));
  if (!finish) return run.Suspend();
  WEIR_RETURN_IF_ERROR(run.journal()->TryPush(kStatefulEvents));
  WEIR_RETURN_IF_ERROR(run.Save());
  return run.Finish();
}

// What each job leaves when it is suspended.
const std::map<std::string, std::string>& FilesOf(size_t job) {
  static std::map<size_t, std::map<std::string, std::string>> files;
  if (files[job].empty()) {
    const auto disk = std::make_shared<test::SimulatedDisk>(1);
    disk->Put("in", std::string(kStatefulEvents));
    RunSavedJob(*OpenSavedJob(job, disk).value(), /*finish=*/false).IgnoreError();
    files[job] = disk->All();
  }
  return files[job];
}

std::string CheckpointSeed(size_t job) {
  const std::string& bytes = FilesOf(job).at(kCheckpointPath);
  std::string seed = std::to_string(job);
  for (size_t at = kFirstLine.size(); at + kRecordHeadBytes < bytes.size();) {
    uint64_t size = 0;
    bytes.copy(reinterpret_cast<char*>(&size), sizeof size, at);
    seed += Concat(bytes.substr(at + kRecordHeadBytes, size), kBetweenRecords);
    at += kRecordHeadBytes + size;
  }
  return seed;
}

absl::Status SealCheckpoint(std::string_view records, Disk& disk) {
  const auto next = [&records] {
    const std::string_view record = records.substr(0, records.find(kBetweenRecords));
    records.remove_prefix(std::min(records.size(), record.size() + kBetweenRecords.size()));
    return record;
  };
  WEIR_ASSIGN_OR_RETURN(const auto file, disk.Create(kCheckpointPath, {}, ""));
  WEIR_RETURN_IF_ERROR(file->Write(0, kFirstLine));
  const std::string_view header = next();
  SealedWriter first(*file, kFirstLine.size(), 0);
  WEIR_RETURN_IF_ERROR(first.Write(header));
  SealedWriter chunks(*file, first.offset(), Checksum(header, 0));
  while (!records.empty()) WEIR_RETURN_IF_ERROR(chunks.Write(next()));
  return chunks.Write({});
}

std::string CheckCheckpoint(std::string_view input) {
  const size_t job = TakeChoice(input, SavedJobs().size());
  const auto disk = std::make_shared<test::SimulatedDisk>(1);
  for (const auto& [path, bytes] : FilesOf(job)) disk->Put(path, bytes);
  if (const absl::Status sealed = SealCheckpoint(input, *disk); !sealed.ok())
    return sealed.ToString();
  const auto before = disk->All();
  const auto run = OpenSavedJob(job, disk);
  if (disk->All() != before) return "opening changed a file";
  const absl::Status status = run.ok() ? RunSavedJob(**run, /*finish=*/true) : run.status();
  return absl::IsInternal(status) || absl::IsResourceExhausted(status) ? status.ToString() : "";
}

}  // namespace

Target CheckpointTarget() {
  Target target{"checkpoint", CheckCheckpoint};
  for (size_t job = 0; job < SavedJobs().size(); ++job) target.seeds.push_back(CheckpointSeed(job));
  return target;
}

}  // namespace weir::fuzz
