#pragma once

#include "engine/config/fields.h"
#include "engine/pipeline/scanners.h"

namespace weir::pipeline {

/// From an input's `scanner`, or from the older `codec`, which wins.
ScanPlan ScanPlanOf(Fields& input, Mistakes& mistakes);

/// The settings that the `csv` input and the `csv` scanner share.
CsvSettings CsvSettingsOf(Fields& fields, std::string_view delimiter_key);

}  // namespace weir::pipeline
