// cache and store.
#include "base/report.hpp"
#include "cache/pruning.hpp"
#include "cli/commands.hpp"
#include "cli/named_store.hpp"
#include "pipeline/configure.hpp"
#include "pipeline/stores.hpp"
#include "store/collect.hpp"
#include "store/listing.hpp"

namespace envship::cli {
namespace {

struct HousekeepingArguments {
  config::Flags flags;
  std::string age = "30d";
  Strings keep;
  Strings pins;
  bool all = false;
};

/// "30d", "12h", "90m" or "0s".
std::chrono::seconds parse_age(const std::string& text) {
  static const std::map<char, int> units{{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}, {'w', 604800}};
  const auto number = to_number(text.substr(0, text.size() - 1));
  if (text == "0") return {};
  if (!number || *number > 10'000'000 || !units.contains(text.back()))
    throw UsageError(Error("`{}` is not an age", text).hint("write it as 30d, 12h or 90m"));
  return std::chrono::seconds(std::min<std::uint64_t>(*number * units.at(text.back()), 1'500'000'000));
}

std::string removal(const HousekeepingArguments& arguments, std::uint64_t count, std::string_view noun,
                    std::uint64_t bytes) {
  return std::format("{} {}, {}\n", arguments.flags.dry_run ? "Would remove" : "Removed", count_of(count, noun),
                     human_size(bytes));
}

Result cache_info() {
  const cache::Usage usage = cache::usage();
  return {
      {{"path", cache::root()}, {"items", usage.items}, {"size", usage.bytes}},
      table({{"Folder", cache::root()}, {"Items", std::to_string(usage.items)}, {"Size", human_size(usage.bytes)}})};
}

Result cache_prune(const HousekeepingArguments& arguments) {
  const cache::Usage removed =
      cache::prune(arguments.all ? std::nullopt : std::optional(parse_age(arguments.age)), arguments.flags.dry_run);
  return {{{"items", removed.items}, {"size", removed.bytes}},
          removal(arguments, removed.items, "item", removed.bytes)};
}

/// These commands have no job, so a bare word is the store.
config::Flags with_store(config::Flags flags) {
  if (!flags.submission.job.empty()) flags.store = std::exchange(flags.submission.job, "");
  return flags;
}

Result store_list(const HousekeepingArguments& arguments) {
  const config::Config config = pipeline::configure(with_store(arguments.flags));
  pipeline::Stores stores(config);
  Json all = Json::array();
  std::vector<Strings> rows{{"Last used", "Python", "Packages", "Size", "URI", "Pins"}};
  for (const auto& [uri, manifest, last_used, pins] : list_environments(store_of(stores))) {
    const std::string time = iso_time(last_used);
    all.push_back({{"uri", uri},
                   {"last_used", time},
                   {"pins", pins},
                   {"python", manifest.python},
                   {"packages", manifest.packages.size()},
                   {"size", manifest.packed_size()}});
    rows.push_back({time, manifest.python.str(), std::to_string(manifest.packages.size()),
                    human_size(manifest.packed_size()), uri, join(pins, " ")});
  }
  if (all.empty()) report::note(std::format("Nothing has been published to {}", store_of(stores).uri()));
  return {{{"environments", all}}, table(rows)};
}

Result store_collect(const HousekeepingArguments& arguments) {
  const config::Config config = pipeline::configure(with_store(arguments.flags));
  pipeline::Stores stores(config);
  Strings keep;
  for (const auto& uri : arguments.keep) keep.push_back(store::split_published_uri(uri).second);
  Strings names;
  std::uint64_t bytes = 0;
  for (const store::Object& object :
       collect_garbage(store_of(stores), parse_age(arguments.age), keep, arguments.flags.dry_run)) {
    names.push_back(object.name);
    bytes += object.size;
  }
  return {{{"removed", names}, {"size", bytes}},
          (arguments.flags.dry_run && !names.empty() ? join(names, "\n") + "\n" : "") +
              removal(arguments, names.size(), "file", bytes)};
}

Result store_unpin(const HousekeepingArguments& arguments) {
  if (arguments.pins.empty())
    throw UsageError(Error("no pin was named").hint("give --name NAME, as `conf` or `store ls` prints it"));
  const config::Config config = pipeline::configure(with_store(arguments.flags));
  pipeline::Stores stores(config);
  for (const std::string& name : arguments.pins) remove_pin(store_of(stores), name);
  return {{{"unpinned", arguments.pins}}, std::format("Removed {}\n", count_of(arguments.pins.size(), "pin"))};
}

}  // namespace

void add_cache(const Subcommand& envship) {
  const auto arguments = std::make_shared<HousekeepingArguments>();
  const Subcommand cache = envship.add("cache", "Size and prune the build cache");
  cache.add("info", "Show where the cache is, and its size").runs(cache_info);
  cache.add("prune", "Remove what has not been used lately; running builds and jobs keep what they use")
      .option("--older-than AGE", arguments->age, "By default 30d")
      .flag("--all", arguments->all, "Everything, the remembered resolutions too")
      .flag("--dry-run", arguments->flags.dry_run, "Only say how much would go")
      .runs([=] { return cache_prune(*arguments); });
}

void add_store(const Subcommand& envship) {
  const auto arguments = std::make_shared<HousekeepingArguments>();
  const Subcommand store = envship.add("store", "List and prune a store");
  const auto add = [&](const std::string& name, const std::string& summary) {
    return store.add(name, summary)
        .store_options(arguments->flags)
        .spark_arguments(arguments->flags.submission, "[STORE]");
  };
  add("ls", "List the published environments").runs([=] { return store_list(*arguments); });
  add("unpin", "Let gc remove what `conf` printed for another tool")
      .option("--name NAME", arguments->pins, "The pin, as `conf` printed it")
      .runs([=] { return store_unpin(*arguments); });
  add("gc", "Remove the environments that have not been used lately, and the layers that only they use")
      .option("--older-than AGE", arguments->age, "By default 30d")
      .option("--keep URI", arguments->keep, "An environment or a release to keep, whatever its age")
      .flag("--dry-run", arguments->flags.dry_run, "Only list what would go")
      .runs([=] { return store_collect(*arguments); });
}

}  // namespace envship::cli
