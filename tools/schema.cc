#include "tools/commands.h"
#include "weir/config.h"

namespace weir::cli {

Command SchemaCommand() {
  return {.name = "schema",
          .summary = "Print the JSON Schema of `weir group --config`, for editors",
          .examples = "Example:\n  weir schema > job.schema.json",
          .run = [] { return PrintAndFinish(JobConfigSchema()); }};
}

}  // namespace weir::cli
