#include <algorithm>
#include <ranges>

#include "base/text.hpp"
#include "output/writers.hpp"

namespace envship::output {
namespace {

using bundle::Kind;

void add_resolved(const std::vector<Item>& sorted, const Item& item, const std::string& path, std::vector<Item>& result,
                  int depth) {
  if (item.entry.kind != Kind::link) {
    result.emplace_back(item).entry.path = path;
    return;
  }
  if (depth == 8) return;
  const std::string target =
      full_path("/" + std::string(bundle::parent_of(item.entry.path)) + "/" + item.entry.target).relative_path();
  for (auto other = std::ranges::lower_bound(sorted, target, {}, path_of);
       other != sorted.end() && path_of(*other).starts_with(target); ++other) {
    const std::string rest = path_of(*other).substr(target.size());
    if (rest.empty() || rest.starts_with('/')) add_resolved(sorted, *other, path + rest, result, depth + 1);
  }
}

}  // namespace

std::vector<Item> without_links(std::vector<Item> sorted) {
  // Copying these two would double the archive.
  const auto is_replaced = [](const Item& item) {
    return item.entry.kind == Kind::link && !one_of(item.entry.path, {"lib64", "lib/python3.1"});
  };
  std::vector<Item> copies;
  for (const Item& link : sorted | std::views::filter(is_replaced))
    add_resolved(sorted, link, link.entry.path, copies, 0);
  std::erase_if(sorted, is_replaced);
  sorted.append_range(copies | std::views::as_rvalue);
  return sorted;
}

}  // namespace envship::output
