#include "resolve/matching.hpp"

#include "cache/cache.hpp"
#include "resolve/micromamba.hpp"
#include "resolve/stand_in.hpp"
#include "resolve/uv_command.hpp"

namespace envship::resolve {

Strings versions_meeting(const std::string& requirement, const Strings& versions) {
  const auto unreadable = [&] {
    return Error("`{}` is not a package with versions", requirement).hint("write it as urllib3, or 'urllib3>=1.26,<2'");
  };
  const std::size_t end = std::min(requirement.find_first_of("<>=!~("), requirement.size());
  const std::string specifier = requirement.substr(end);
  const std::string name(trim(requirement.substr(0, end)));
  if (name.empty() || matches_glob(name, "*[!A-Za-z0-9._-]*") || contains_any(specifier, {";", "\n", "\r", "#", "--"}))
    throw unreadable();
  if (specifier.empty()) return versions;

  // One resolution answers for all. Each version gets a probe whose version 2 needs it to meet the specifier, and whose
  // version 1 needs nothing. uv takes the highest that it can. The first line only has it read the specifier.
  const fs::path folder = cache::scratch().fresh();
  make_folders(folder);
  Strings asked{std::format("{}{} ; python_version < '0'", name, specifier)};
  for (const auto& [i, version] : std::views::enumerate(versions)) {
    write_stand_in({std::format("candidate{}", i), version}, folder);
    asked.push_back(std::format("probe{}", i));
    write_stand_in({asked.back(), "1"}, folder);
    write_stand_in({asked.back(), "2", {std::format("candidate{}{}", i, specifier)}}, folder);
  }
  const fs::path python = any_host_interpreter();
  const Outcome outcome = run(offline_compile(asked, folder, {"--resolution=highest", "--python=" + python.native()}));
  if (outcome.status != 0 && outcome.err.contains("parse")) throw unreadable();
  if (outcome.status != 0) throw Error("cannot compare versions\n{}", trim(outcome.err));
  const Strings chosen = lines(outcome.out);
  Strings meeting;
  for (const auto& [i, version] : std::views::enumerate(versions)) {
    if (std::ranges::contains(chosen, std::format("probe{}==2", i))) meeting.push_back(version);
  }
  return meeting;
}

}  // namespace envship::resolve
