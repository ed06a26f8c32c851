#include "config/release_flags.hpp"

namespace envship::config {

void refuse_changes_to_release(const Flags& typed) {
  if (!typed.submission.job.empty() || !typed.module.empty() || !typed.console_script.empty()) {
    throw Error("a release has its own job")
        .hint(
            "put the job's arguments after `--`; to run other code in a release's environment, give its URI to --env");
  }
  const std::map<std::string_view, bool> changes{{"--env", !typed.env.empty()},
                                                 {"--with", !typed.with.empty()},
                                                 {"--without", !typed.without.empty()},
                                                 {"--python", !typed.python.empty()},
                                                 {"--extra", !typed.extras.empty()},
                                                 {"--group", !typed.groups.empty()},
                                                 {"--upgrade", typed.upgrade},
                                                 {"--locked", typed.locked},
                                                 {"--slim", typed.slim},
                                                 {"--include", !typed.include.empty()},
                                                 {"--exclude", !typed.exclude.empty()}};
  for (const auto& [flag, is_given] : changes) {
    if (is_given)
      throw Error("{} is for a build, and a release runs as it was published", flag)
          .hint("give it to `envship publish`, which makes a new release");
  }
}

}  // namespace envship::config
