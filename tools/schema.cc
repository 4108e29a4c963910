#include "engine/common/status_macros.h"
#include "tools/commands.h"
#include "tools/output_file.h"
#include "weir/config.h"

namespace weir::cli {

Command SchemaCommand() {
  return {.name = "schema",
          .summary = "Print the JSON Schema of `weir group --config`, for editors",
          .examples = "Example:\n  weir schema > job.schema.json",
          .run = []() -> absl::StatusOr<int> {
            OutputFile output;
            WEIR_RETURN_IF_ERROR(output.Open("-", OutputFile::Mode::kAppend));
            WEIR_RETURN_IF_ERROR(output.Write(JobConfigSchema()));
            return kExitOk;
          }};
}

}  // namespace weir::cli
