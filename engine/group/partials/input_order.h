#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "engine/group/partials/partial.h"
#include "engine/group/window_grid.h"
#include "weir/saved_state.h"

namespace weir {

/// Gives the events of many writers places in one order: by source, where those without come
/// first, and within a source as their outputs were given. The splits of one output share their
/// places: the n-th to come of each split is taken to be of one output.
class InputOrder {
 public:
  /// What to add to the partial's places.
  Place OffsetOf(const Partial& partial);

  /// What to add besides, for partials that come without their output's end: a writer that was
  /// restarted numbers its events anew, and may report a window again.
  Place OffsetInWindow(const Partial& partial, WindowIndex window);
  void ForgetWindowsBefore(WindowIndex window);

  /// Notes a partial that ends an output. True unless another split of it has ended before.
  bool End(const Partial& partial);

 private:
  struct Output {
    Place first;
    uint32_t splits;
    bool counted = false;
  };
  struct Split {
    /// Into Source::outputs.
    size_t next_output = 0;
    Place end = 0;
  };
  struct Source {
    std::vector<Output> outputs;
    std::map<std::pair<uint32_t, uint32_t>, Split> splits;
    Place end = 0;
  };

  /// Where the split's next output starts in its source.
  static Place Find(Source& source, Split& split, uint32_t splits);

  struct Report {
    Place offset = 0;
    Place last_place = 0;
  };

  std::map<std::optional<uint32_t>, Source> sources_;
  /// The latest of each window, source and split.
  std::map<std::tuple<WindowIndex, std::optional<uint32_t>, uint32_t>, Report> reports_;
};

}  // namespace weir
