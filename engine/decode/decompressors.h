#pragma once

#include <memory>

#include "engine/decode/byte_filter.h"

// Each unpacks a stream, or several of them one after another.

namespace weir {

std::unique_ptr<ByteFilter> NewGunzip();
std::unique_ptr<ByteFilter> NewUnzstd();

}  // namespace weir
