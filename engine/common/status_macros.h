#pragma once

#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

#define WEIR_RETURN_IF_ERROR(expression)                                           \
  do {                                                                             \
    if (absl::Status weir_status = (expression); !weir_status.ok()) [[unlikely]] { \
      return weir_status;                                                          \
    }                                                                              \
  } while (false)

#define WEIR_JOIN_TOKENS(a, b) a##b
#define WEIR_JOIN(a, b) WEIR_JOIN_TOKENS(a, b)

/// `target` is a variable or a declaration; `expression` gives an absl::StatusOr.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WEIR_ASSIGN_OR_RETURN(target, expression)                                               \
  auto WEIR_JOIN(weir_result, __LINE__) = (expression);                                         \
  if (!WEIR_JOIN(weir_result, __LINE__).ok()) return WEIR_JOIN(weir_result, __LINE__).status(); \
  target = *std::move(WEIR_JOIN(weir_result, __LINE__))
// NOLINTEND(bugprone-macro-parentheses)
