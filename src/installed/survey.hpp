#pragma once

#include "environment/environment.hpp"

namespace envship::installed {

/// An installed environment while it is being read.
struct Survey {
  struct Part {
    PackageInfo info;
    std::vector<File> files;
    Strings prefixes;
    std::string identity;  ///< Of a conda package: its address and checksum.
  };

  fs::path root;
  Strings prefixes;  ///< The spellings of the root that its files may embed.
  Interpreter python;
  std::string arch;
  std::map<std::string, std::string> variables;
  std::vector<Part> parts;
  Strings other_sites;  ///< Folders of packages that Python searches after the root's own, in order.
  Strings warnings;
  Strings outside;  ///< Files and folders beyond the root that were read. A change in one makes the survey stale.
};

/// Copies a folder from outside the root. Links to files become copies, since their targets may stay behind.
void add_folder(Survey& survey, std::vector<File>& files, const fs::path& folder, const std::string& path,
                const Skip& skip = {});
/// Adds to site-packages whatever Python would import from the other sites.
void merge_other_sites(Survey& survey, std::vector<File>& files);
/// Deals the files out to the packages whose records name them. What is on disk wins over any record.
void assign_owners(Survey& survey, std::vector<File> files);
/// Marks the part if others may not read one of `own`, which are files of the user's and not of a published package.
void keep_private(Survey::Part& part, std::span<const File> own);
/// Makes inner links relative, and replaces those that lead outside with what they lead to.
void settle_links(Survey& survey);
/// Brings in the code that editable installs and .pth files reach outside for.
void bring_in_editables(Survey& survey);
/// Adds an interpreter that is installed elsewhere: its executable, standard library and system data.
void add_base_interpreter(Survey& survey, const fs::path& python, bool with_its_packages);
/// Adds the shared libraries that the binaries need beyond glibc, and lets the binaries find them.
void add_shared_libraries(Survey& survey);

}  // namespace envship::installed
