#include "weir/checkpoint.h"

#include <algorithm>
#include <utility>

#include "engine/checkpoint/header.h"
#include "engine/checkpoint/sealed.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/core.h"
#include "engine/group/jobs.h"
#include "engine/group/saved_groups.h"
#include "engine/group/spec_bytes.h"

namespace weir {
namespace {

// The file's first line ends in its format version.
constexpr std::string_view kCheckpointMagic = "weir checkpoint ";
constexpr std::string_view kVersion1 = "weir checkpoint 1\n";

absl::Status Damaged(const std::string& name, const absl::Status& status) {
  if (!absl::IsDataLoss(status)) return status;
  return absl::DataLossError(Concat(name, " is damaged: ", status.message()));
}

// Two engines with one shape write text that can follow the other's.
std::string OutputShape(const Machine& machine) {
  const OutputFormat format = machine.options.output.format;
  StateWriter out;
  out.Count(static_cast<uint64_t>(format));
  if (format == OutputFormat::kCsv) {
    for (const std::string& name : machine.plan->rows.output_names) out.Text(name);
  } else if (format == OutputFormat::kPartials) {
    out.Count(machine.options.output.partials.source.value_or(UINT32_MAX));
    out.Count(machine.options.output.partials.splits);
  }
  return std::string(out.view());
}

Cut CutOf(const CheckpointHeader& header) {
  Cut cut{.host = header.host, .finished = header.finished};
  for (const auto& [id, progress] : header.progress) cut.positions.emplace(id, progress.position);
  return cut;
}

absl::StatusOr<CheckpointHeader> TakeHeader(Engine::Core& core, bool finished,
                                            const SaveOptions& options) {
  Machine& machine = core.machine();
  const Emitter& emitter = machine.outlet.emitter();
  CheckpointHeader header{.spec = machine.plan->spec,
                          .finished = finished,
                          .start = machine.start,
                          .next_place = machine.next_place,
                          .time = machine.window_clock.Save(),
                          .counters = machine.outlet.counters(),
                          .output_shape = emitter.started() ? OutputShape(machine) : "",
                          .may_be_partial = emitter.may_be_partial(),
                          .progress = core.progress()};
  if (!options.at_cut) return header;
  Cut cut = CutOf(header);
  WEIR_RETURN_IF_ERROR(options.at_cut(cut));
  header.host = std::move(cut.host);
  for (const auto& [id, progress] : header.progress) {
    if (!cut.positions.contains(id)) core.ForgetProgress(id);
  }
  header.progress = core.progress();
  return header;
}

// Visits the records after the header, up to the empty one that ends the file.
absl::Status ForEachChunk(SealedReader records,
                          absl::FunctionRef<absl::Status(std::string_view)> visit) {
  while (true) {
    WEIR_ASSIGN_OR_RETURN(const std::string_view chunk, records.Next());
    if (chunk.empty()) break;
    WEIR_RETURN_IF_ERROR(visit(chunk));
  }
  return records.at_end() ? absl::OkStatus() : absl::DataLossError("bytes follow its end");
}

absl::Status ContinueOutput(const CheckpointHeader& header, const std::string& name,
                            Machine& machine) {
  if (header.output_shape.empty() || header.finished) return absl::OkStatus();
  if (header.output_shape != OutputShape(machine)) {
    return UsageError("the output of ", name,
                      " has begun in another format or with other columns; name a new --output");
  }
  // A table's columns are as wide as the rows under each header need.
  if (machine.options.output.format != OutputFormat::kTable) {
    machine.outlet.emitter().Continue(header.may_be_partial);
  }
  return absl::OkStatus();
}

}  // namespace

struct Checkpoint::Contents {
  absl::Status Read() {
    SealedReader first(*file, size, kVersion1.size(), 0);
    WEIR_ASSIGN_OR_RETURN(const std::string_view bytes, first.Next());
    WEIR_ASSIGN_OR_RETURN(header, CheckpointHeader::Parse(bytes));
    cut = CutOf(header);
    chunks_offset = first.offset();
    chunks_seed = Checksum(bytes, 0);
    return ForEachChunk(chunks(), [](std::string_view) { return absl::OkStatus(); });
  }

  SealedReader chunks() const { return {*file, size, chunks_offset, chunks_seed}; }

  std::shared_ptr<File> file;
  std::string name;
  uint64_t size = 0;
  CheckpointHeader header;
  Cut cut;
  uint64_t chunks_offset = 0;
  uint64_t chunks_seed = 0;
};

Checkpoint::Checkpoint(std::shared_ptr<const Contents> contents) : contents_(std::move(contents)) {}

const GroupSpec& Checkpoint::spec() const { return contents_->header.spec; }
const Cut& Checkpoint::cut() const { return contents_->cut; }
const Counters& Checkpoint::counters() const { return contents_->header.counters; }

absl::Status Checkpoint::Supports(const Engine& engine) {
  const Machine& machine = engine.core_->machine();
  if (!machine.options.merge) {
    return UsageError("--no-merge cannot be checkpointed, since its rows depend on the workers");
  }
  if (const PlannedAggregation* const unsavable = machine.plan->Unsavable()) {
    return UsageError(unsavable->label,
                      " cannot be checkpointed: its state has no Save() and Load()");
  }
  return absl::OkStatus();
}

absl::Status Checkpoint::Write(Engine& engine, File& file, const SaveOptions& options) {
  WEIR_RETURN_IF_ERROR(Supports(engine));
  Engine::Core& core = *engine.core_;
  return core.Pause(options.suspend, [&](bool finished) -> absl::Status {
    WEIR_ASSIGN_OR_RETURN(const CheckpointHeader header, TakeHeader(core, finished, options));
    const std::string bytes = header.Bytes();
    WEIR_RETURN_IF_ERROR(file.Write(0, kVersion1));
    SealedWriter first(file, kVersion1.size(), 0);
    WEIR_RETURN_IF_ERROR(first.Write(bytes));
    SealedWriter chunks(file, first.offset(), Checksum(bytes, 0));
    const bool ends_output = options.suspend && core.machine().spill.budget.stream;
    WEIR_RETURN_IF_ERROR(SaveGroups(core.machine(), ends_output, [&](std::string_view chunk) {
      return chunk.empty() ? absl::OkStatus() : chunks.Write(chunk);
    }));
    return chunks.Write({});
  });
}

absl::StatusOr<Checkpoint> Checkpoint::Read(std::shared_ptr<File> file, std::string name) {
  WEIR_ASSIGN_OR_RETURN(const File::Facts facts, file->Stat());
  std::string line(std::min<uint64_t>(facts.size, kVersion1.size()), '\0');
  WEIR_RETURN_IF_ERROR(file->ReadAll(0, line));
  if (line != kVersion1) {
    const bool later = line.size() == kVersion1.size() && line.starts_with(kCheckpointMagic);
    return absl::DataLossError(Concat(
        name, later ? " is damaged, or from a later weir" : " is damaged, or is no checkpoint"));
  }
  auto contents =
      std::make_shared<Contents>(Contents{std::move(file), std::move(name), facts.size});
  WEIR_RETURN_IF_ERROR(Damaged(contents->name, contents->Read()));
  return Checkpoint(std::move(contents));
}

absl::StatusOr<std::unique_ptr<Engine>> Checkpoint::Restore(const GroupSpec& spec, Ports ports,
                                                            const EngineOptions& options,
                                                            RestoredOutput output) const {
  const CheckpointHeader& header = contents_->header;
  EngineOptions waiting = options;
  waiting.wait_for_sync = true;
  WEIR_ASSIGN_OR_RETURN(std::unique_ptr<Engine> engine,
                        Engine::Start(spec, std::move(ports), waiting));
  Machine& machine = engine->core_->machine();
  const auto restore = [&]() -> absl::Status {
    WEIR_RETURN_IF_ERROR(Supports(*engine));
    if (const std::string_view flag = JobDifference(header.spec, spec); !flag.empty()) {
      return UsageError(contents_->name, " belongs to another job: its ", flag, " differs");
    }
    if (header.may_be_partial) machine.outlet.ExpectPartialRows();
    if (output == RestoredOutput::kContinued) {
      WEIR_RETURN_IF_ERROR(ContinueOutput(header, contents_->name, machine));
    }
    machine.start = header.start;
    machine.next_place = header.next_place;
    machine.outlet.Count([&](Counters& counters) {
      std::vector<WorkerCounters> workers = std::move(counters.workers);
      counters = header.counters;
      counters.workers = std::move(workers);
    });
    WEIR_RETURN_IF_ERROR(ForEachChunk(contents_->chunks(), [&](std::string_view chunk) {
      return RestoreGroups(machine, output, chunk);
    }));
    return machine.dispatcher.WaitFor(SubmitAlone(machine, [&] {
      machine.window_clock.Restore(header.time, machine.Now());
      return absl::OkStatus();
    }));
  };
  if (const absl::Status status = restore(); !status.ok()) {
    engine->Cancel();
    return Damaged(contents_->name, status);
  }
  engine->core_->Restore(header.progress, header.finished);
  return engine;
}

}  // namespace weir
