#include "cli/commands.hpp"

namespace envship::cli {
namespace {

std::string for_bash() {
  std::string cases;
  const auto words = command_words();
  // Reversed, so that "store gc" is tried before "store".
  for (const auto& [path, choices] : words | std::views::reverse)
    cases += std::format("    '{}'*) words='{}' ;;\n", path.empty() ? "" : path + " ", join(choices, " "));
  return std::format(R"(_envship() {{
  local words
  case "${{COMP_WORDS[*]:1:COMP_CWORD-1}} " in
{}  esac
  COMPREPLY=($(compgen -W "$words" -- "${{COMP_WORDS[COMP_CWORD]}}"))
}}
complete -o default -F _envship envship
)",
                     cases);
}

std::string for_fish() {
  std::string text;
  for (const auto& [path, choices] : command_words()) {
    const std::string condition =
        path.empty() ? "__fish_use_subcommand"
                     : "__fish_seen_subcommand_from " + replace_all(path, " ", "; and __fish_seen_subcommand_from ");
    for (const auto& word : choices)
      text += std::format("complete -c envship -n '{}' {}\n", condition,
                          word.starts_with("--") ? "-l " + word.substr(2) : "-f -a " + word);
  }
  return text;
}

}  // namespace

void add_completions(const Subcommand& envship) {
  const auto shell = std::make_shared<std::string>();
  envship.add("completions", "Print the completion script for a shell")
      .option("shell SHELL", *shell, "bash, zsh or fish")
      .runs([=] {
        if (!one_of(*shell, {"bash", "zsh", "fish"})) throw UsageError("name a shell: bash, zsh or fish");
        std::string script = *shell == "fish" ? for_fish() : for_bash();
        if (*shell == "zsh") script.insert(0, "autoload -U +X bashcompinit && bashcompinit\n");
        return Result{{{"script", script}}, script};
      });
}

}  // namespace envship::cli
