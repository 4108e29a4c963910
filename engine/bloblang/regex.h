#pragma once

#include <string_view>

namespace re2 {
class RE2;
}  // namespace re2

namespace weir::bloblang {

/// The calling thread's own compiled copy of `pattern`, because threads that share one contend for
/// its lock. It lasts until the thread's next call.
const re2::RE2& ThreadRegex(std::string_view pattern);

bool MatchesAnywhere(const re2::RE2& regex, std::string_view text);

}  // namespace weir::bloblang
