#pragma once

#include <optional>

#include "base/file.hpp"
#include "base/text.hpp"
#include "base/version.hpp"

namespace envship {

/// What the dynamic loader will ask of a node for one binary.
struct Elf {
  std::string arch;
  Strings needed;
  Strings search_path;
  bool has_runpath = false;  ///< DT_RUNPATH, which makes the loader ignore the executable's own search path.
  Version glibc;
  Version glibcxx;          ///< The newest libstdc++ symbol version that it needs,
  Version defines_glibcxx;  ///< and that it defines, if it is libstdc++.
};

inline constexpr std::string_view elf_magic = "\177ELF";

/// Nothing for a file of another kind. Throws where the file is a malformed ELF file.
[[nodiscard]] std::optional<Elf> read_elf(const Fd& file);

[[nodiscard]] bool is_shared_library_name(std::string_view path);
/// Whether importing the package loads this binary. Others are tools, plug-ins and test data.
[[nodiscard]] bool is_essential_binary(std::string_view path);
[[nodiscard]] bool is_part_of_glibc(std::string_view library);
/// Belongs with the node's kernel module, so it can never be shipped.
[[nodiscard]] bool is_gpu_driver(std::string_view library);

}  // namespace envship
