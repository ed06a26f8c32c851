#pragma once

#include <gtest/gtest.h>

#include "base/file.hpp"
#include "cluster/backends.hpp"

namespace envship::test {

/// A folder to write a project in, and a machine that has only the variables that a test gives it.
class Sandbox : public testing::Test {
 protected:
  Sandbox() { make_folders(root() / ".git"); }

  [[nodiscard]] const fs::path& root() const { return folder_.path(); }

  fs::path write(const fs::path& name, std::string_view text = "") const {  // NOLINT(modernize-use-nodiscard)
    make_folders((root() / name).parent_path());
    write_file(root() / name, text);
    return root() / name;
  }

  /// `spark_flags` are pairs of a flag and its value.
  [[nodiscard]] config::Config configured(config::Flags flags, const std::string& spark_flags = "",
                                          const config::Implied& implied = {}) const {
    const Strings words = split(spark_flags);
    for (const auto& pair : words | std::views::chunk(2)) flags.submission.add_flag(pair[0], pair[1]);
    return merge(flags, implied, {Environ(variables), root(), root() / "settings"},
                 {.facts_of = [](const std::string& master) { return cluster::kind_of(master).facts; },
                  .find_spark = [this] { return local_spark; }});
  }

  Environ::Map variables;
  std::optional<spark::Installation> local_spark;

 private:
  TempFolder folder_{fs::temp_directory_path()};
};

}  // namespace envship::test
