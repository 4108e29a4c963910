#include "engine/group/load_job.h"

#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/group/records.h"

namespace weir {
namespace {

class LoadJob final : public Job {
 public:
  LoadJob(Machine& machine, Load load) : machine_(machine), load_(std::move(load)) {}

  Route Admit() override { return Route::kOwnWorker; }
  void Apply(int worker) override { status_ = LoadInto(machine_.worker(worker).tables); }

  absl::Status Retire() override {
    if (!absl::IsDataLoss(status_) || load_.name.empty()) return status_;
    return absl::DataLossError(Concat(load_.name, ": ", status_.message()));
  }

 private:
  absl::Status LoadInto(TableStore& store) const {
    std::string_view records = load_.records.view();
    for (const Load::Entry& entry : load_.tables) {
      if (entry.record_bytes == 0) continue;
      Table& table = store.ForLoading(entry.id);
      const size_t known = table.groups.size();
      WEIR_RETURN_IF_ERROR(
          MergeRecords(*machine_.plan, records.substr(0, entry.record_bytes), table, entry.offset));
      records.remove_prefix(entry.record_bytes);
      store.CountGroups(table.groups.size() - known);
      WEIR_RETURN_IF_ERROR(store.KeepBudget());
    }
    return absl::OkStatus();
  }

  Machine& machine_;
  const Load load_;
  absl::Status status_;
};

}  // namespace

void SubmitLoad(Machine& machine, Load load) {
  const size_t bytes = load.records.size() + load.tables.size() * sizeof(Load::Entry);
  machine.dispatcher.WaitForRoom();
  machine.dispatcher.Submit(std::make_unique<LoadJob>(machine, std::move(load)), bytes);
}

}  // namespace weir
