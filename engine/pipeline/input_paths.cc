#include "engine/pipeline/input_paths.h"

#include <fnmatch.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <span>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_split.h"
#include "engine/common/text.h"

namespace weir::pipeline {
namespace {

void AddMatches(const std::string& pattern, std::vector<std::string>& paths) {
  glob_t matches{};
  if (glob(pattern.c_str(), GLOB_MARK, nullptr, &matches) == 0) {
    std::copy_if(matches.gl_pathv, matches.gl_pathv + matches.gl_pathc, std::back_inserter(paths),
                 [](std::string_view path) { return !path.ends_with('/'); });
  }
  globfree(&matches);
}

std::vector<std::string> NamesIn(const std::string& path) {
  return absl::StrSplit(path, '/', absl::SkipEmpty());
}

// A name with `**` in it may stand for several, and `**` alone also for none.
bool PathFits(std::span<const std::string> pattern, std::span<const std::string> path) {
  if (pattern.empty()) return path.empty();
  if (pattern[0] == "**" && PathFits(pattern.subspan(1), path)) return true;
  std::string names;
  for (size_t count = 1; count <= path.size(); ++count, names += '/') {
    names += path[count - 1];
    if (fnmatch(pattern[0].c_str(), names.c_str(), 0) == 0 &&
        PathFits(pattern.subspan(1), path.subspan(count))) {
      return true;
    }
    if (pattern[0].find("**") == kNotFound) break;
  }
  return false;
}

// Why the folders could not all be listed, if they could not.
std::error_code AddDeepMatches(const std::string& pattern, std::vector<std::string>& paths) {
  const std::string top = pattern.substr(0, pattern.rfind('/', pattern.find_first_of("*?[")) + 1);
  const std::vector<std::string> wanted = NamesIn(pattern.substr(top.size()));
  const std::string start = top.empty() ? "./" : top;
  std::error_code error;
  std::filesystem::recursive_directory_iterator entry(start, error);
  if (error == std::errc::no_such_file_or_directory) return {};
  std::vector<std::string> found;
  for (; !error && entry != end(entry); entry.increment(error)) {
    const std::string below = entry->path().native().substr(start.size());
    std::error_code unreadable;
    if (!entry->is_directory(unreadable) && PathFits(wanted, NamesIn(below)))
      found.push_back(top + below);
  }
  std::ranges::sort(found);
  paths.insert(paths.end(), found.begin(), found.end());
  return error;
}

}  // namespace

std::vector<std::string> PathsOf(Fields& fields, Builder& builder) {
  std::vector<std::string> paths;
  for (const YamlNode& item : ItemsOf(fields.Required("paths"), builder.mistakes())) {
    const std::string pattern = TextOf(item, builder.mistakes());
    const size_t before = paths.size();
    if (pattern.find("**") != kNotFound) {
      if (const std::error_code error = AddDeepMatches(pattern, paths))
        builder.mistakes().Add(item, Concat("cannot list all of its folders: ", error.message()));
    } else if (pattern.find_first_of("*?[") != std::string::npos &&
               access(pattern.c_str(), F_OK) != 0) {
      AddMatches(pattern, paths);
    } else {
      paths.push_back(pattern == "-" ? "./-" : pattern);
    }
    if (paths.size() == before)
      builder.graph().warnings.push_back(Concat(item.origin, ": no file matches ", pattern));
  }
  absl::flat_hash_set<std::string> seen;
  std::erase_if(paths, [&](const std::string& path) { return !seen.insert(path).second; });
  return paths;
}

}  // namespace weir::pipeline
