#include "bundle/entry.hpp"

#include <climits>

#include "base/error.hpp"
#include "base/text.hpp"

namespace envship::bundle {

bool is_safe_path(std::string_view path) {
  if (path.empty() || path.size() >= PATH_MAX || path.contains('\0')) return false;
  return std::ranges::none_of(std::views::split(path, '/'),
                              [](auto part) { return one_of(std::string_view(part), {"", ".", ".."}); });
}

bool is_safe_link(std::string_view path, std::string_view target) {
  // A ".." after a name could climb out through another link, so only leading ones are allowed.
  for (auto depth = std::ranges::count(path, '/'); depth > 0; --depth) {
    if (target == "..") return true;
    if (target.starts_with("../")) target.remove_prefix(3);
  }
  return target == "." || is_safe_path(target);
}

std::string_view parent_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return path.substr(0, slash == std::string_view::npos ? 0 : slash);
}

std::string relocate_text(std::string_view text, Relocation how, std::string_view prefix) {
  std::string result = replace_all(text, placeholder, prefix);
  // A script starts through /bin/sh unless the kernel can take the interpreter's path: no blank, 127 bytes at most.
  // It passes all that follows as one argument, so it can take one flag.
  if (how != Relocation::script) return result;
  const std::string flags(text.starts_with(script_start) ? trim(cut(text.substr(script_start.size()), "\"").first)
                                                         : "");
  const std::string direct = std::format("#!{}/bin/python{}{}", prefix, flags.empty() ? "" : " ", flags);
  if (direct.size() < 128 && (std::string(prefix) + flags).find_first_of(" \t\n") == std::string::npos) {
    result.replace(0, result.find('\n'), direct);
  }
  return result;
}

std::string relocate_slot(std::string_view slot, std::string_view prefix) {
  std::string result = replace_all(slot.substr(0, slot.find('\0')), placeholder, prefix);
  if (result.size() >= slot.size()) return std::string(slot);
  result.resize(slot.size(), '\0');
  return result;
}

}  // namespace envship::bundle
