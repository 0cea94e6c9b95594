#pragma once

// What the readers of CSV and JSON files share.

#include <cstdio>
#include <memory>
#include <string_view>

namespace regress::detail {

struct FileCloser {
  void operator()(std::FILE* file) const { std::fclose(file); }
};

using FileHandle = std::unique_ptr<std::FILE, FileCloser>;

inline constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

}  // namespace regress::detail
