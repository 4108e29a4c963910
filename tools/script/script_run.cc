#include "tools/script/script_run.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "scheduler/resources.h"
#include "tools/input_text.h"

namespace weir::cli {

namespace {

// Steps run at the same time, so they share the limits.
EngineOptions ShareOfEach(EngineOptions options, size_t steps) {
  options.memory_bytes = std::max<uint64_t>(MemoryBytesFor(options.memory_bytes) / steps, 1);
  if (options.max_spill_bytes) *options.max_spill_bytes /= steps;
  return options;
}

}  // namespace

// An earlier table's readers write to a later one's.
ScriptRun::~ScriptRun() {
  for (Readers& readers : tables_) readers.clear();
}

TableSetup ScriptRun::SetupFor(size_t table, bool reports_syntax) const {
  TableSetup setup{names_[table], table == 0 ? config_.input : InputSpec{InputFormat::kJson},
                   ports_.reports};
  if (reports_syntax) return setup;
  // Every reader of a table finds its broken rows, and one report is enough.
  setup.ports.rejects = [this](std::span<const Reject> rejects) {
    std::vector<Reject> own;
    std::copy_if(rejects.begin(), rejects.end(), std::back_inserter(own),
                 [](const Reject& reject) { return reject.reason > Reason::kSyntax; });
    return ports_.reports.rejects(own);
  };
  return setup;
}

absl::Status ScriptRun::AddToReaders(size_t table, std::string_view text) {
  for (const auto& reader : tables_[table]) WEIR_RETURN_IF_ERROR(reader->Add(text));
  return absl::OkStatus();
}

absl::Status ScriptRun::Start(const AdverityScript& script) {
  const OutputSpec& output = config_.options.output;
  const auto result = [&] { return RowWriter(output, ports_.result, script.converts_result); };
  const std::vector<AdverityStep>& steps = script.steps;
  const auto goes_on = [](const AdverityStep& step) { return step.subtable.empty(); };
  names_ = {file_.name()};
  tables_.emplace_back();
  for (auto step = steps.begin(); step != steps.end(); ++step) {
    const size_t table = tables_.size() - 1;
    TableSetup setup = SetupFor(table, goes_on(*step));
    if (!goes_on(*step)) {
      setup.writers.emplace_back(OutputSpec{OutputFormat::kCsv, "", output.raw_cells},
                                 ports_.subtable(step->subtable));
    } else {
      if (std::none_of(step + 1, steps.end(), goes_on)) setup.writers.push_back(result());
      if (step + 1 != steps.end()) {
        setup.writers.emplace_back(OutputSpec(), [this, table](std::string_view text) {
          return AddToReaders(table + 1, text);
        });
      }
      names_.push_back(Concat("the result of ", step->origin));
      tables_.emplace_back();
    }
    AdverityStep own = *step;
    if (table == 0) own.spec.nulls = config_.spec.nulls;
    WEIR_ASSIGN_OR_RETURN(tables_[table].emplace_back(),
                          NewStepReader(std::move(own), ShareOfEach(config_.options, steps.size()),
                                        std::move(setup)));
  }
  if (tables_.size() == 1) {
    TableSetup setup = SetupFor(0, /*reports_syntax=*/true);
    setup.writers.push_back(result());
    tables_[0].push_back(NewCopyingReader(std::move(setup)));
  }
  return absl::OkStatus();
}

absl::Status ScriptRun::Run() {
  const std::string& encoding = config_.input.encoding;
  // Workers read a file in parallel, which is worth reading it once for each step.
  const bool by_file = file_.is_regular() && !file_.is_standard_input();
  if (!by_file) {
    const auto add = [this](std::string_view text) { return AddToReaders(0, text); };
    WEIR_RETURN_IF_ERROR(ReadInputText(file_, encoding, add).status());
  }
  for (const Readers& readers : tables_) {
    for (const auto& reader : readers) {
      const bool reads_file = by_file && &readers == &tables_.front();
      WEIR_RETURN_IF_ERROR(reads_file ? reader->ReadFile(file_, encoding) : reader->Finish());
    }
  }
  return absl::OkStatus();
}

bool ScriptRun::RejectedAll() const {
  for (const Readers& readers : tables_) {
    for (const auto& reader : readers) {
      const Counters counters = reader->counters();
      if (counters.events > 0 && counters.rejected == counters.events) return true;
    }
  }
  return false;
}

}  // namespace weir::cli
