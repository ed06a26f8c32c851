#include "environment/portable.hpp"

#include <cstring>

#include "base/secrets.hpp"

namespace envship {
namespace {

using bundle::placeholder;
using bundle::Relocation;

bool is_name_letter(unsigned char letter) {
  return std::isalnum(letter) != 0 || letter == '_' || letter == '-' || letter == '.';
}

struct PythonScript {
  std::string flags;  ///< For the interpreter, each with a space after it.
  std::string_view body;
};

/// The options among the words of a command, as far as they are safe to repeat in a shell's line.
std::string flags_in(std::string_view command) {
  const Strings words = split(command.substr(std::min(command.rfind("python"), command.size())));
  std::string flags;
  for (const std::string& word : words | std::views::drop(1)) {
    if (matches_glob(word, "*[!A-Za-z0-9=:._-]*")) break;
    flags += word + " ";
  }
  return flags;
}

/// The script without its first line, if that names a Python, or without the shell lines that pip and uv write.
std::optional<PythonScript> as_python_script(std::string_view text) {
  const std::string_view first = text.substr(0, text.find('\n'));
  if (!text.starts_with("#!") || first.size() == text.size()) return std::nullopt;
  const std::string_view body = text.substr(first.size() + 1);
  const std::string_view second = body.substr(0, body.find('\n'));
  if (text.starts_with(bundle::script_start) && second.size() < body.size())
    return PythonScript{flags_in(second), body.substr(second.size() + 1)};
  if (constexpr std::string_view end = "'''\n"; body.starts_with("'''exec'") && body.substr(3).contains(end))
    return PythonScript{flags_in(second), body.substr(body.find(end, 3) + end.size())};
  const auto is_python = [](const std::string& word) {
    return fs::path(word).filename().native().starts_with("python");
  };
  if (std::ranges::none_of(split(first.substr(2)), is_python)) return std::nullopt;
  return PythonScript{flags_in(first), body};
}

/// An installer's RECORD holds hashes of the files that differ from one installation to the next.
std::string portable_record(std::string_view text) {
  Strings rows;
  for (const std::string& row : lines(text)) {
    if (contains_any(row, {"-info/direct_url.json,", "-info/uv_", "__pycache__/"})) continue;
    rows.push_back(row.starts_with("../") ? cut(row, ",sha256=").first + (row.contains(",sha256=") ? ",," : "") : row);
  }
  return join(rows, "\n") + "\n";
}

/// sysconfig, and through it zoneinfo, read their paths from this module. It finds the prefix for itself.
std::string portable_sysconfig(std::string_view text, const Strings& prefixes) {
  if (text.contains("_envship_prefix")) return std::string(text);
  return replace_prefixes(text, prefixes, "@PREFIX@") + R"(

from sys import base_prefix as _envship_prefix
build_time_vars = {
    name: value.replace("@PREFIX@", _envship_prefix) if isinstance(value, str) else value
    for name, value in build_time_vars.items()
}
build_time_vars["TZPATH"] = _envship_prefix + "/share/zoneinfo:/usr/share/zoneinfo"
)";
}

}  // namespace

std::vector<Occurrence> find_prefixes(std::string_view text, const Strings& prefixes) {
  std::vector<Occurrence> found;
  for (const std::string& prefix : prefixes) {
    for (std::size_t from = 0;
         const void* hit = memmem(text.data() + from, text.size() - from, prefix.data(), prefix.size());) {
      const std::size_t at = static_cast<const char*>(hit) - text.data();
      from = at + prefix.size();
      // A short prefix such as /env is also the end of unrelated paths. A long one never is.
      const bool starts = at == 0 || prefix.size() >= 16 || !is_name_letter(text[at - 1]) ||
                          ends_with_any(text.substr(0, at), {"-I", "-L", "-B", "-R", "-isystem", ":-"});
      if (starts && (from == text.size() || !is_name_letter(text[from]))) found.push_back({at, prefix.size()});
    }
  }
  std::ranges::sort(found, {}, [](const Occurrence& one) { return std::pair(one.offset, ~one.size); });
  return found;
}

std::string replace_prefixes(std::string_view text, const Strings& prefixes, std::string_view with) {
  std::string result;
  std::size_t done = 0;
  for (const auto [offset, size] : find_prefixes(text, prefixes)) {
    if (offset < done) continue;
    result.append(text.substr(done, offset - done)).append(with);
    done = offset + size;
  }
  return result.append(text.substr(done));
}

std::string script_opening(std::string_view flags) {
  return std::format("{}{}\"$0\" \"$@\"\n", bundle::script_start, flags);
}

bool make_text_portable(Item& item, std::string_view text, Embeds embeds, const Strings& prefixes) {
  const std::string& path = item.entry.path;
  const std::string_view name = std::string_view(path).substr(path.rfind('/') + 1);
  if (bundle::parent_of(path).ends_with(".dist-info")) {
    if (name.starts_with("uv_") || (name == "direct_url.json" && text.contains("file://"))) return false;
    if (name == "direct_url.json") item.set_text(without_credentials(text));
    if (name == "RECORD") item.set_text(portable_record(text));
  } else if (name.starts_with("_sysconfigdata") && name.ends_with(".py")) {
    item.set_text(portable_sysconfig(text, prefixes));
  } else if (const auto script = bundle::parent_of(path) == "bin" ? as_python_script(text) : std::nullopt) {
    item.set_text(script_opening(script->flags) + replace_prefixes(script->body, prefixes, placeholder));
    item.entry.relocation = Relocation::script;
  } else if (embeds != Embeds::nothing && !find_prefixes(text, prefixes).empty()) {
    item.set_text(replace_prefixes(text, prefixes, placeholder));
    item.entry.relocation = Relocation::text;
  }
  return true;
}

void make_binary_portable(Item& item, const Fd& file, const std::vector<std::uint64_t>& offsets,
                          const Strings& prefixes) {
  constexpr std::size_t conda_placeholder_size = 255;
  constexpr std::uint64_t longest_string = 1 << 17;
  std::uint64_t done = 0;
  for (const std::uint64_t offset : offsets) {
    if (offset < done) continue;
    const std::string window = file.read(offset, std::min(longest_string, item.entry.size - offset));
    const std::size_t length = window.find('\0');
    if (length == std::string::npos) continue;
    // conda shortened the string in place, so it is followed by one NUL for each byte that it lost.
    std::size_t room = length + 1;
    for (const auto [at, size] : find_prefixes(window.substr(0, length), prefixes)) {
      room += conda_placeholder_size - std::min(size, conda_placeholder_size);
    }
    room = std::min({room, window.find_first_not_of('\0', length), window.size()});
    std::string slot = replace_prefixes(window.substr(0, length), prefixes, placeholder);
    done = offset + room;
    if (slot.size() >= room) continue;
    slot.resize(room, '\0');
    item.entry.relocation = Relocation::binary;
    item.entry.slots.push_back({offset, static_cast<std::uint32_t>(room)});
    item.patches.push_back({offset, std::move(slot)});
  }
}

void relocate(Item& item, const std::string& prefix) {
  if (item.entry.relocation == Relocation::none) return;
  if (item.entry.relocation == Relocation::binary) {
    for (Item::Patch& patch : item.patches) patch.bytes = bundle::relocate_slot(patch.bytes, prefix);
  } else {
    // The descriptor does not reach a child process, so a movable script keeps starting through the shell.
    const bool movable = prefix.starts_with("/proc/");
    item.set_text(bundle::relocate_text(item.content(), movable ? Relocation::text : item.entry.relocation, prefix));
  }
}

}  // namespace envship
