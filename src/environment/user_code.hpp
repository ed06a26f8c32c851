// Folders that people work in. They hold secrets, checkouts and build products beside the code.
#pragma once

#include "environment/environment.hpp"

namespace envship {

/// Whether the folder is a virtual environment or a tool's cache, and so nobody's own work.
[[nodiscard]] bool holds_installed_files(const fs::path& folder);

/// By its name, since most of these formats are binary.
[[nodiscard]] bool is_key_store(std::string_view path);
[[nodiscard]] bool holds_private_key(const fs::path& file, std::uint64_t size);

/// Everything but hidden files, caches and virtual environments.
[[nodiscard]] std::vector<Found> walk_user_code(const fs::path& folder);

/// Adds a file or a folder at `path`, following links. `visited` gets every folder that was read.
void add_user_code(std::vector<File>& files, const fs::path& source, const std::string& path, Strings& visited,
                   int depth = 0);

/// What a folder on sys.path offers to `import`: its modules, and the folders that hold some.
[[nodiscard]] std::vector<fs::path> importables_in(const fs::path& folder);

}  // namespace envship
