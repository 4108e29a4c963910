#include "engine/group/saved_groups.h"

#include <utility>

#include "engine/common/status_macros.h"
#include "engine/group/bundle.h"
#include "engine/group/jobs.h"
#include "engine/group/load_job.h"
#include "engine/group/records.h"

namespace weir {
namespace {

// What a chunk starts with.
constexpr uint64_t kProgressChunk = 0;
constexpr uint64_t kTablesChunk = 1;

constexpr size_t kChunkBytes = size_t{1} << 20;
constexpr size_t kChunkPartBytes = size_t{128} << 10;

class GroupSaver {
 public:
  using Write = absl::FunctionRef<absl::Status(std::string_view)>;

  GroupSaver(const Plan& plan, Write write) : plan_(plan), write_(write), writer_(plan) {}

  absl::Status Save(const Backlog::Contents& contents, const Tables& bundles) {
    for (const std::shared_ptr<Table>& bundle : bundles) {
      WEIR_RETURN_IF_ERROR(
          ForEachPane(plan_, *bundle, [&](const Table& pane) { return Save(pane); }));
    }
    for (const std::shared_ptr<Table>& table : contents.tables) WEIR_RETURN_IF_ERROR(Save(*table));
    for (const SpilledTable& table : contents.spilled) WEIR_RETURN_IF_ERROR(Save(table));
    for (SpilledQueue queue = contents.queued; !queue.empty();) {
      WEIR_ASSIGN_OR_RETURN(const SpilledTable table, queue.Take());
      WEIR_RETURN_IF_ERROR(Save(table));
    }
    return Flush();
  }

 private:
  absl::Status Save(const Table& table) {
    const std::span<const KeyTable::Item> items = table.groups.items();
    for (size_t at = 0; at < items.size(); records_.Clear()) {
      for (; at < items.size() && records_.size() < kChunkPartBytes; ++at) {
        plan_.Prefetch(items[std::min(at + 16, items.size() - 1)].entry);
        writer_.Append(items[at].entry, items[at].place, records_);
      }
      WEIR_RETURN_IF_ERROR(Add(table.id, records_.view()));
    }
    return absl::OkStatus();
  }

  absl::Status Save(const SpilledTable& table) {
    return table.Read({}, kChunkPartBytes,
                      [&](std::string_view records) { return Add(table.header.id, records); });
  }

  absl::Status Add(Table::Id id, std::string_view records) {
    if (chunk_.size() == 0) chunk_.Count(kTablesChunk);
    chunk_.Int(id.epoch);
    chunk_.Int(id.pane);
    chunk_.Text(records);
    return chunk_.size() < kChunkBytes ? absl::OkStatus() : Flush();
  }

  absl::Status Flush() {
    absl::Status status = chunk_.size() == 0 ? absl::OkStatus() : write_(chunk_.view());
    chunk_.Clear();
    return status;
  }

  const Plan& plan_;
  const Write write_;
  RecordWriter writer_;
  ByteBuffer records_;
  StateWriter chunk_;
};

absl::Status RestoreProgress(Machine& machine, RestoredOutput output, StateReader& in) {
  const auto window = [&] {
    const WindowIndex index = in.Int();
    in.Check(index == kBeforeAllWindows || index == kAfterAllWindows ||
             machine.plan->grid.IsNear(index));
    return index;
  };
  Backlog::Progress progress{window(), window()};
  for (size_t left = in.Size(); left > 0; --left) progress.flushed.insert(window());
  const uint64_t turn = in.Count();
  const bool has_counts = !in.rest().empty();
  const Fates before_output = has_counts ? Fates::Take(in) : Fates();
  const Fates before_next = has_counts ? Fates::Take(in) : Fates();
  if (!in.ok()) return DamagedGroups();
  SubmitAlone(machine, [=, &machine] {
    machine.outlet.backlog().progress = progress;
    if (PartialWriter* const writer = machine.outlet.emitter().partials()) {
      writer->turn = output == RestoredOutput::kNew ? 0 : turn;
      writer->earlier = output == RestoredOutput::kNew ? before_next : before_output;
    }
    return absl::OkStatus();
  });
  return absl::OkStatus();
}

absl::Status RestoreTables(Machine& machine, StateReader& in) {
  const WindowGrid& grid = machine.plan->grid;
  Load load;
  while (!in.rest().empty()) {
    const Table::Id id{in.Int(), in.Int()};
    const std::string_view records = in.Text();
    if (!in.Check(grid.IsNearPane(id.pane) && grid.IsNear(id.epoch) &&
                  id.epoch >= grid.FirstWindow(id.pane))) {
      return DamagedGroups();
    }
    load.Add(id, 0, records);
    if (load.full() || in.rest().empty()) SubmitLoad(machine, std::exchange(load, {}));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status SaveGroups(Machine& machine, bool ends_output,
                        absl::FunctionRef<absl::Status(std::string_view)> write) {
  const Backlog& backlog = machine.outlet.backlog();
  StateWriter progress;
  progress.Count(kProgressChunk);
  progress.Int(backlog.progress.closed_before);
  progress.Int(backlog.progress.next_to_fill);
  progress.Count(backlog.progress.flushed.size());
  for (const WindowIndex window : backlog.progress.flushed) progress.Int(window);
  const PartialWriter* const writer = machine.outlet.emitter().partials();
  progress.Count(writer != nullptr ? writer->turn : 0);
  if (writer != nullptr) {
    writer->earlier.Put(progress);
    (ends_output ? Fates::Of(machine.outlet.counters()) : writer->earlier).Put(progress);
  }
  WEIR_RETURN_IF_ERROR(write(progress.view()));

  Backlog::Contents contents = backlog.contents();
  const Holdings open = machine.Share();
  contents.tables.insert(contents.tables.end(), open.tables.begin(), open.tables.end());
  WEIR_RETURN_IF_ERROR(contents.queued.Add(open.runs));
  return GroupSaver(*machine.plan, write).Save(contents, open.bundles);
}

absl::Status RestoreGroups(Machine& machine, RestoredOutput output, std::string_view chunk) {
  StateReader in(chunk);
  const uint64_t kind = in.Count();
  const absl::Status status = kind == kProgressChunk ? RestoreProgress(machine, output, in)
                              : kind == kTablesChunk ? RestoreTables(machine, in)
                                                     : DamagedGroups();
  if (!status.ok()) machine.dispatcher.Stop(status);
  return machine.dispatcher.status();
}

}  // namespace weir
