#include <set>

#include "base/report.hpp"
#include "cli/commands.hpp"
#include "cli/named_store.hpp"
#include "pipeline/configure.hpp"
#include "pipeline/deliver.hpp"
#include "pipeline/named_releases.hpp"
#include "resolve/matching.hpp"
#include "store/tags.hpp"

namespace envship::cli {
namespace {

struct ReleaseArguments {
  config::Flags flags;
  Strings words;
  std::string to_store;
  std::string to_profile;
};

store::Time published_at(const bundle::ReleaseRecord& record) { return store::Time(std::chrono::seconds(record.at)); }

/// With `package`, its version in each release is shown too.
Result table_of_releases(store::Store& store, const std::vector<store::ListedRelease>& releases,
                         const std::string& package = "") {
  Json all = Json::array();
  std::vector<Strings> rows{{"Release", "Name", "Tags", "Commit", "Age", "Size", "Last used", package}};
  for (const auto& [record, tags, last_used] : releases) {
    const std::string version = package.empty() ? "" : record.packages.at(package);
    all.push_back({{"release", record.id()},
                   {"uri", store::ReleaseAddress::of(record).uri_in(store)},
                   {"name", record.name},
                   {"tags", tags},
                   {"commit", record.commit},
                   {"clean", record.clean},
                   {"by", record.by},
                   {"published", iso_time(published_at(record))},
                   {"size", record.size},
                   {"last_used", iso_time(last_used)}});
    if (!package.empty()) all.back()["version"] = version;
    rows.push_back({record.id(), record.name, join(tags, " "), short_commit(record),
                    human_duration(store::now() - published_at(record)), human_size(record.size),
                    std::format("{:%F}", last_used), version});
  }
  return {{{"releases", all}}, all.empty() ? "" : table(rows)};
}

Result release_list(const ReleaseArguments&, pipeline::Stores& stores) {
  store::Store& store = store_of(stores);
  const auto releases = list_releases(store);
  if (releases.empty()) report::note(std::format("{} has no release; `envship publish JOB` makes one", store.uri()));
  return table_of_releases(store, releases);
}

Result release_find(const ReleaseArguments& arguments, pipeline::Stores& stores) {
  const std::string& requirement = arguments.words[0];
  const std::string package = name_in(requirement);
  store::Store& store = store_of(stores);
  auto releases = list_releases(store);
  const std::size_t searched = releases.size();
  std::erase_if(releases, [&](const auto& release) { return !release.record.packages.contains(package); });
  const auto version_in = [&](const store::ListedRelease& release) { return release.record.packages.at(package); };
  const auto versions = releases | std::views::transform(version_in) | std::ranges::to<std::set>();
  const Strings meeting = resolve::versions_meeting(requirement, {std::from_range, versions});
  std::erase_if(releases, [&](const auto& release) { return !std::ranges::contains(meeting, version_in(release)); });
  report::note(std::format("Found in {} of {}", releases.size(), count_of(searched, "release")));
  return table_of_releases(store, releases, package);
}

Result release_history(const ReleaseArguments& arguments, pipeline::Stores& stores) {
  store::Store& store = store_of(stores);
  store::Tag tag = read_tag(store, arguments.words[0]);
  if (tag.moves.empty()) tag = existing_tag(store, tag.name);
  Json all = Json::array();
  std::vector<Strings> rows{{"When", "By", "Action", "Release"}};
  for (const store::Move& move : tag.moves | std::views::reverse) {
    const std::string by = author_of(store, move);
    all.push_back({{"at", iso_time(move.object.modified)},
                   {"by", by},
                   {"action", move.action},
                   {"release", move.release.id},
                   {"uri", move.release.uri_in(store)},
                   {"overtaken", move.is_overtaken}});
    rows.push_back(
        {iso_time(move.object.modified), by, move.action + (move.is_overtaken ? " (overtaken)" : ""), move.release.id});
  }
  return {{{"tag", tag.name}, {"history", all}}, table(rows)};
}

Result tag_now_names(store::Store& store, const std::string& tag, const bundle::ReleaseRecord& record) {
  const std::string uri = store::ReleaseAddress::of(record).uri_in(store);
  report::note(std::format("{} is now the release {}", tag, summary_of(record)));
  return {{{"tag", tag}, {"release", record.id()}, {"uri", uri}}, uri + "\n"};
}

/// The settings with which the other store is reached.
config::Flags flags_for_destination(const ReleaseArguments& arguments) {
  config::Flags flags = arguments.flags;
  if (!arguments.to_profile.empty()) flags.profile = arguments.to_profile;
  if (!arguments.to_profile.empty() || !arguments.to_store.empty()) flags.store = arguments.to_store;
  return flags;
}

Result release_tag(const ReleaseArguments& arguments, pipeline::Stores& stores) {
  const std::string& name = arguments.words[1];
  store::require_tag_name(name);
  const config::NamedRelease release = look_up_release(stores, arguments.words[0]);
  const config::Config config = pipeline::configure(flags_for_destination(arguments));
  pipeline::Stores destinations(config);
  const bool stays_home = !destinations.has_named() && arguments.to_profile.empty();
  store::Store& store = stays_home ? stores.open(release.store) : store_of(destinations);
  store::Published copied;
  if (store.uri() != release.store) {
    copied = copy_release(stores, release, store);
    report::note(std::format("Copied to {}, {}", store.uri(), pipeline::summary_of(copied)));
  }
  move_tag(store, read_tag(store, name), store::ReleaseAddress::of(release.record));
  Result result = tag_now_names(store, name, release.record);
  result.data.update({{"uploaded", copied.uploaded}, {"uploaded_bytes", copied.uploaded_bytes}});
  return result;
}

Result release_rollback(const ReleaseArguments& arguments, pipeline::Stores& stores) {
  store::Store& store = store_of(stores);
  const store::Tag tag = existing_tag(store, arguments.words[0]);
  return tag_now_names(store, tag.name, fetch_release(store, roll_back(store, tag)));
}

Result release_untag(const ReleaseArguments& arguments, pipeline::Stores& stores) {
  store::Store& store = store_of(stores);
  const store::Tag tag = existing_tag(store, arguments.words[0]);
  remove_tag(store, tag);
  return {{{"tag", tag.name}, {"release", nullptr}}, std::format("Removed {}; its history stays\n", tag.name)};
}

/// These commands have no job, so the bare words are their own.
ReleaseArguments with_words(ReleaseArguments arguments, const std::string& name, const std::string& usage) {
  spark::Submission& submission = arguments.flags.submission;
  if (!submission.job.empty()) arguments.words = {std::exchange(submission.job, "")};
  arguments.words.append_range(std::exchange(submission.job_arguments, {}));
  if (arguments.words.size() == split(usage).size()) return arguments;
  throw UsageError(Error("`release {}` takes {}", name, usage.empty() ? "only options" : usage)
                       .hint("the store is named with --store or --cluster"));
}

}  // namespace

void add_release(const Subcommand& envship) {
  const auto typed = std::make_shared<ReleaseArguments>();
  const Subcommand release = envship.add("release", "List, promote and roll back published jobs");
  const auto finish = [&](Subcommand command, const std::string& usage, decltype(&release_list) action) {
    command.store_options(typed->flags).spark_arguments(typed->flags.submission, usage).runs([=] {
      const ReleaseArguments arguments = with_words(*typed, command.name(), usage);
      const config::Config config = pipeline::configure(arguments.flags);
      pipeline::Stores stores(config);
      return action(arguments, stores);
    });
  };
  finish(release.add("list", "List the releases, the newest first"), "", release_list);
  finish(release.add("find", "List the releases that have a package, such as 'urllib3<2'"), "REQUIREMENT",
         release_find);
  finish(release.add("history", "Show every move of a tag"), "NAME:TAG", release_history);
  finish(release.add("tag", "Point a tag at a release, in its store or another")
             .option("--to-store URI", typed->to_store, "Copy the release into this store, and tag it there")
             .option("--to-cluster NAME", typed->to_profile, "The same, with a profile's store"),
         "RELEASE NAME:TAG", release_tag);
  finish(release.add("rollback", "Return a tag to its previous release"), "NAME:TAG", release_rollback);
  finish(release.add("untag", "Remove a tag, so that gc may collect its releases"), "NAME:TAG", release_untag);
}

}  // namespace envship::cli
