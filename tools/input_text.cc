#include "tools/input_text.h"

#include <fcntl.h>
#include <unistd.h>

#include "engine/common/read_buffer.h"
#include "engine/common/status_macros.h"
#include "engine/common/text.h"
#include "engine/decode/unpacker.h"

namespace weir::cli {

absl::StatusOr<Descriptor> OpenInput(const InputFile& file) {
  Descriptor opened(file.is_standard_input() ? dup(STDIN_FILENO)
                                             : open(file.path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!opened.is_open()) return SystemError("read", file.name());
  return opened;
}

absl::StatusOr<bool> ReadInputText(const InputFile& file, const std::string& encoding,
                                   const std::function<absl::Status(std::string_view)>& take,
                                   const std::function<bool()>& enough) {
  WEIR_RETURN_IF_ERROR(CheckEncoding(encoding));
  WEIR_ASSIGN_OR_RETURN(const Descriptor from, OpenInput(file));
  Unpacker unpacker(encoding);
  const ReadBuffer buffer(size_t{128} << 10);
  absl::Status taken;
  const auto sink = [&](std::string_view text) { return taken = take(text); };
  while (!enough || !enough()) {
    const ssize_t got = ReadSome(from.get(), buffer.span());
    if (got < 0) return SystemError("read", file.name());
    const absl::Status status = got == 0
                                    ? unpacker.Finish(sink)
                                    : unpacker.Add({buffer.data(), static_cast<size_t>(got)}, sink);
    WEIR_RETURN_IF_ERROR(taken);
    if (!status.ok()) return absl::DataLossError(Concat(file.name(), ": ", status.message()));
    if (got == 0) return true;
  }
  return false;
}

}  // namespace weir::cli
