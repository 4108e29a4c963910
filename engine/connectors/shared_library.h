#pragma once

#include <dlfcn.h>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"

namespace weir {

/// A system library that is loaded when it is first needed, and for good. Linking libcurl,
/// libcrypto and libarchive instead would add milliseconds to every start of the command.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name)
      : name_(name), handle_(dlopen(name, RTLD_LAZY | RTLD_LOCAL)) {}

  /// Check it before the first call.
  absl::Status status() const {
    if (handle_ != nullptr) return absl::OkStatus();
    return absl::FailedPreconditionError(absl::StrCat("cannot load ", name_, "; is it installed?"));
  }

  void* Find(const char* symbol) const { return dlsym(handle_, symbol); }

 private:
  const char* name_;
  void* handle_;
};

}  // namespace weir

/// The function of that name in `library`, with the type that its header declares.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WEIR_LOADED(library, function)                                                         \
  ([] {                                                                                        \
    static const auto loaded = reinterpret_cast<decltype(&function)>(library.Find(#function)); \
    return loaded;                                                                             \
  }())
// NOLINTEND(bugprone-macro-parentheses)
