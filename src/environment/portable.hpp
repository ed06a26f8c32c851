// Takes the builder's machine out of a file: its prefix, its interpreter's path and its credentials.
#pragma once

#include "environment/environment.hpp"
#include "environment/item.hpp"

namespace envship {

/// Where one of `prefixes` stands in `text` as a whole path, and not as part of a longer name.
struct Occurrence {
  std::uint64_t offset = 0;
  std::size_t size = 0;
};
[[nodiscard]] std::vector<Occurrence> find_prefixes(std::string_view text, const Strings& prefixes);
[[nodiscard]] std::string replace_prefixes(std::string_view text, const Strings& prefixes, std::string_view with);

/// Rewrites a text file's item where its content depends on this machine. Returns false if the file must stay behind.
[[nodiscard]] bool make_text_portable(Item& item, std::string_view text, Embeds embeds, const Strings& prefixes);

/// Turns the padded strings that start at these places into slots.
void make_binary_portable(Item& item, const Fd& file, const std::vector<std::uint64_t>& offsets,
                          const Strings& prefixes);

/// The opening of a script that runs under the `python` beside it, wherever it is.
[[nodiscard]] std::string script_opening(std::string_view flags = "");

/// Writes a known prefix in place of the placeholder.
void relocate(Item& item, const std::string& prefix);

}  // namespace envship
