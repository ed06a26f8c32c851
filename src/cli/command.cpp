#include "cli/command.hpp"

#include <CLI/CLI.hpp>
#include <cstdio>
#include <set>

#include <unistd.h>
#include "base/report.hpp"
#include "base/secrets.hpp"
#include "cache/pruning.hpp"

namespace envship::cli {
namespace {

struct Parser {
  CLI::App app{"Runs PySpark jobs with their Python and dependencies, on nodes that have neither.", "envship"};
  std::map<const CLI::App*, std::function<Result()>> actions;
  std::map<const CLI::App*, spark::Submission*> submissions;
  std::map<const CLI::App*, Strings*> commands;
  bool json = false;
  bool timings = false;
  bool quiet = false;
  std::string result_file;  ///< For the server, which needs both the output and the result.
};

Parser& parser() {
  static Parser instance;
  return instance;
}

using Words = std::span<const std::string>;

/// Takes the words that name a command from the front.
const CLI::App& take_command(Words& words) {
  const CLI::App* command = &parser().app;
  for (; !words.empty(); words = words.subspan(1)) {
    const auto inner = command->get_subcommands([&](const CLI::App* one) { return one->check_name(words[0]); });
    if (inner.empty()) break;
    command = inner.front();
  }
  return *command;
}

std::string take_word(Words& words) { return std::exchange(words, words.subspan(1)).front(); }

/// spark-submit would refuse any other, and a command that never starts it would take the job for the flag's value.
void require_flag_of_spark(const std::string& flag, const CLI::App& command) {
  Strings known = spark::submit_flags();
  if (std::ranges::contains(known, flag)) return;
  for (const CLI::Option* option : command.get_options()) {
    if (!option->get_group().empty() && !option->get_lnames().empty())
      known.push_back("--" + option->get_lnames().front());
  }
  throw UsageError(Error("{} is an option neither of `{}` nor of spark-submit", flag, command.get_name())
                       .hint("did you mean `{}`? --help lists the options", closest(flag, known)));
}

/// Takes one flag with its value, for envship if the command knows it, and otherwise for Spark.
void take_flag(Words& words, const CLI::App& command, Strings& own, spark::Submission& submission) {
  const std::string word = take_word(words);
  const auto [flag, joined] = cut(word, "=");
  const CLI::Option* option = command.get_option_no_throw(flag);
  if (option == nullptr) require_flag_of_spark(flag, command);
  const bool has_value = option != nullptr ? option->get_items_expected_max() > 0 : spark::takes_value(flag);
  std::optional<std::string> value;
  if (word.contains('=')) {
    value = joined;
  } else if (has_value) {
    if (words.empty()) throw UsageError("{} needs a value", flag);
    value = take_word(words);
  }
  if (option == nullptr) return submission.add_flag(flag, value);
  // Joined to its flag, a value that starts with a dash is not taken for an option.
  const bool can_join = value && flag.starts_with("--") && !value->empty();
  own.push_back(can_join ? flag + "=" + *value : flag);
  if (value && !can_join) own.push_back(*value);
}

/// Returns envship's own arguments. As with spark-submit, everything after the job is the job's.
Strings take_spark_arguments(const Strings& arguments) {
  Words words = arguments;
  const CLI::App& command = take_command(words);
  if (parser().commands.contains(&command)) {
    const auto dashes = std::ranges::find(arguments, "--");
    if (dashes != arguments.end()) parser().commands.at(&command)->assign(dashes + 1, arguments.end());
    return {arguments.begin(), dashes};
  }
  if (!parser().submissions.contains(&command)) return arguments;
  spark::Submission& submission = *parser().submissions.at(&command);
  Strings own(arguments.begin(), arguments.end() - std::ssize(words));
  // Only a job that will run has arguments of its own, unless they follow "--".
  const bool job_ends_options = command.get_name() == "submit" && command.get_parent() == &parser().app;
  bool has_job = false;
  bool has_release = false;
  for (bool options_ended = false; !words.empty(); options_ended = options_ended || (has_job && job_ends_options)) {
    if (options_ended || !words[0].starts_with('-')) {
      // After --release every word is an argument. One that looks like a job is taken for one, and so refused.
      has_job = has_job || (has_release && (options_ended || !words[0].ends_with(".py")));
      (std::exchange(has_job, true) ? submission.job_arguments.emplace_back() : submission.job) = take_word(words);
    } else if (words[0] == "--") {
      options_ended = true;
      take_word(words);
    } else {
      const std::string flag = cut(words[0], "=").first;
      has_job = has_job || (one_of(flag, {"-m", "--entry-point"}) && command.get_option_no_throw(flag) != nullptr);
      has_release = has_release || flag == "--release";
      take_flag(words, command, own, submission);
    }
  }
  return own;
}

/// For the Python module. Each ends with a NUL.
Strings with_those_on_stdin(Strings arguments) {
  if (arguments.back() != "--arguments-from-stdin") return arguments;
  const Fd input(dup(STDIN_FILENO), "stdin");
  arguments.pop_back();
  const std::string words = input.read(0, input.size());
  arguments.append_range(words | std::views::split('\0') | std::ranges::to<Strings>());
  if (!words.empty()) arguments.pop_back();
  return arguments;
}

/// Damage shows before anything is published or started, so the command can simply start again.
Result run_mending_cache(const std::function<Result()>& action) {
  for (std::set<fs::path> mended;;) {
    try {
      return action();
    } catch (const Damaged& damage) {
      if (!mended.insert(damage.file).second || !cache::discard(damage.file)) throw;
      report::warn(std::format("{}; making it again", damage.what()));
    }
  }
}

/// The command has done its work, so nothing here may make it fail.
void trim_cache() {
  try {
    cache::trim_to_limit();
  } catch (const std::exception& error) {
    report::warn(std::format("cannot trim the build cache: {}", error.what()));
  }
}

Result parse_and_run(Strings arguments) {
  CLI::App& app = parser().app;
  if (arguments.empty()) return {.text = app.help(), .status = 2};
  const Strings commands =
      app.get_subcommands({}) | std::views::transform(&CLI::App::get_name) | std::ranges::to<Strings>();
  if (!arguments[0].starts_with('-') && !std::ranges::contains(commands, arguments[0])) {
    throw UsageError(Error("unknown command `{}`", arguments[0])
                         .hint("did you mean `{}`?", arguments[0].ends_with(".py") ? "submit " + arguments[0]
                                                                                   : closest(arguments[0], commands)));
  }
  arguments = take_spark_arguments(with_those_on_stdin(std::move(arguments)));
  std::ranges::reverse(arguments);
  const auto chosen = [&] {
    const CLI::App* command = &app;
    while (!command->get_subcommands().empty()) command = command->get_subcommands().front();
    return command;
  };
  try {
    app.parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    return {.text = std::format("{}\n", version.what())};
  } catch (const CLI::CallForHelp&) {
    return {.text = app.help()};
  } catch (const CLI::ParseError& error) {
    throw UsageError(Error("{}", error.what()).hint("--help lists the options"));
  }
  if (!parser().actions.contains(chosen())) return {.text = app.help(), .status = 2};
  if (parser().quiet) report::be_quiet();
  Result result = run_mending_cache(parser().actions.at(chosen()));
  trim_cache();
  return result;
}

Result failure(std::string_view message, std::string_view hint, int status) {
  report::error(message, hint);
  return {.data = {{"error", fit_for_screen(message)}, {"hint", fit_for_screen(hint)}}, .status = status};
}

void add_words(const CLI::App& command, const std::string& path, std::map<std::string, Strings>& words) {
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group().empty()) continue;
    for (const auto& name : option->get_lnames()) words[path].push_back("--" + name);
  }
  for (const CLI::App* inner : command.get_subcommands({})) {
    if (inner->get_group().empty()) continue;
    words[path].push_back(inner->get_name());
    add_words(*inner, std::string(trim(path + " " + inner->get_name())), words);
  }
}

}  // namespace

bool wants_json() { return parser().json; }

void print(Result result) {
  std::vector<Strings> rows;
  report::timings().push_back({"total", report::seconds_since_start()});
  for (const auto& [step, seconds] : report::timings()) {
    rows.push_back({step, std::format("{:9.3f} s", seconds)});
    if (result.data.is_object() && (parser().timings || !parser().result_file.empty()))
      result.data["timings"][step] = seconds;
  }
  if (parser().timings) std::fputs(table(rows).c_str(), stderr);
  if (!parser().result_file.empty()) write_file(parser().result_file, to_text(result.data), 0600);
  const std::string text =
      wants_json() && (result.data.is_array() || !result.data.empty()) ? to_text(result.data, 2) + "\n" : result.text;
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

cluster::Output job_screen() {
  return {to_stream(wants_json() ? STDERR_FILENO : STDOUT_FILENO), to_stream(STDERR_FILENO)};
}

Subcommand Subcommand::add(const std::string& name, const std::string& summary) const {
  return Subcommand(app_->add_subcommand(name, summary)->group(summary.empty() ? "" : "Commands"));
}

std::string Subcommand::name() const { return app_->get_name(); }

Subcommand& Subcommand::heading(std::string text) {
  heading_ = std::move(text);
  return *this;
}

Subcommand& Subcommand::flag(const std::string& names, bool& value, const std::string& help) {
  app_->add_flag(names, value, help)->group(help.empty() ? "" : heading_);
  return *this;
}

Subcommand& Subcommand::option(const std::string& names, const std::function<void(const std::string&)>& take,
                               const std::string& help) {
  const auto [spellings, value_name] = cut(names, " ");
  CLI::Option* option = app_->add_option_function<std::string>(spellings, take, help)->type_name(value_name);
  // In the order given, which matters for --exclude and --include.
  if (spellings.starts_with('-')) option->trigger_on_parse()->group(help.empty() ? "" : heading_);
  return *this;
}

Subcommand& Subcommand::option(const std::string& names, std::string& value, const std::string& help) {
  return option(names, [&value](const std::string& given) { value = given; }, help);
}

Subcommand& Subcommand::option(const std::string& names, Strings& values, const std::string& help) {
  return option(names, [&values](const std::string& given) { values.push_back(given); }, help);
}

Subcommand& Subcommand::spark_arguments(spark::Submission& submission, const std::string& usage) {
  parser().submissions[app_] = &submission;
  std::string name = app_->get_name();
  for (const CLI::App* above = app_->get_parent(); above != nullptr; above = above->get_parent())
    name.insert(0, above->get_name() + " ");
  app_->usage(std::format("{} [OPTIONS] [spark-submit flags] {}", name, usage));
  return *this;
}

Subcommand& Subcommand::trailing_command(Strings& words) {
  parser().commands[app_] = &words;
  app_->usage(std::format("envship {} [OPTIONS] -- COMMAND [ARGUMENTS]", app_->get_name()));
  return *this;
}

void Subcommand::runs(std::function<Result()> action) {
  heading("Output").flag("--json", parser().json, "Print the result as JSON");
  flag("--timings", parser().timings, "Show the time that each step took");
  flag("-q,--quiet", parser().quiet, "Show only warnings and errors");
  option("--result FILE", parser().result_file, "");
  parser().actions[app_] = std::move(action);
}

int run_command_line(Strings arguments, const std::function<void(const Subcommand&)>& add_commands) {
  CLI::App& app = parser().app;
  app.set_help_flag("-h,--help", "Show this help")->group("Options");
  app.set_version_flag("--version", "envship " ENVSHIP_VERSION, "Show the version")->group("Options");
  app.require_subcommand(0, 1);
  app.get_formatter()->column_width(34);
  add_commands(Subcommand(&app));
  Result result;
  try {
    result = parse_and_run(std::move(arguments));
  } catch (const UsageError& error) {
    result = failure(error.what(), error.hint(), 2);
  } catch (const Error& error) {
    result = failure(error.what(), error.hint(), 1);
  } catch (const Interrupted&) {
    result = failure("interrupted", "", 130);
  } catch (const std::exception& error) {
    result = failure(error.what(), "", 1);
  }
  print(result);
  return std::ferror(stdout) == 0 || result.status != 0 ? result.status : 1;
}

std::map<std::string, Strings> command_words() {
  std::map<std::string, Strings> words;
  add_words(parser().app, "", words);
  return words;
}

}  // namespace envship::cli
