#include "output/encoded.hpp"

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"

namespace envship::output {
namespace {

std::optional<Encoded> recall_encoded(const std::string& contents_key, const Summary& summary) {
  return cache::recall(contents_key).transform([&](Json facts) {
    const fs::path file = cache::item(facts.at("name").get<std::string>());
    return Encoded{file, std::move(facts), summary};
  });
}

Encoded encode_contents(const Contents& contents, const std::string& contents_key, const Encoding& encoding) {
  if (auto known = recall_encoded(contents_key, contents.summary)) return *std::move(known);
  const fs::path made = cache::scratch().fresh();
  Json facts = encoding.write(contents, Fd::create(made));
  const std::string name = facts.emplace("name", contents_key + ".run").first->get<std::string>();
  const fs::path file = cache::keep(made, name);
  cache::remember(contents_key, facts, name);
  return {file, std::move(facts), contents.summary, false};
}

}  // namespace

std::vector<Encoded> encode_packages(std::span<const Package> packages, const Environment& environment,
                                     const Selection& selection, const Encoding& encoding) {
  const std::string settings = key_of(encoding.key, selection.key(), environment.python.library, environment.arch);
  const auto key_for = [&](const Package& package) { return key_of(package.fingerprint, settings); };
  std::vector<Encoded> encoded = parallel_map(packages, [&](const Package& package) {
    const auto known = cache::recall(key_for(package));
    return known ? recall_encoded(known->at("contents"), known->at("summary")).value_or(Encoded()) : Encoded();
  });

  std::vector<std::size_t> missing;
  for (std::size_t i = 0; i < packages.size(); ++i) {
    if (encoded[i].file.empty()) missing.push_back(i);
  }
  if (missing.empty()) return encoded;
  // The pieces of a project all have its name.
  const std::string& first = packages[missing.front()].info.name;
  const bool is_one = std::ranges::all_of(missing, [&](std::size_t i) { return packages[i].info.name == first; });
  report::Progress progress("Packing " + (is_one ? first : count_of(missing.size(), "package")), missing.size());
  parallel_for(missing.size(), [&](std::size_t turn) {
    const Package& package = packages[missing[turn]];
    const Contents contents = prepare(package, environment, selection);
    const std::string contents_key = key_of(contents.key(), encoding.key);
    encoded[missing[turn]] = encode_contents(contents, contents_key, encoding);
    cache::remember(key_for(package), {{"contents", contents_key}, {"summary", contents.summary}});
    progress.advance();
  });
  return encoded;
}

void Statistics::add(const Package& package, const Summary& contents, bool was_reused) {
  summary += contents;
  ++packages;
  reused += was_reused ? 1 : 0;
  sizes.emplace_back(contents.size, package.info.name);
}

bundle::Manifest describe(const Environment& environment, std::span<const Summary> summaries) {
  bundle::Manifest manifest{.python = environment.python.version,
                            .executable = environment.python.executable,
                            .arch = environment.arch,
                            .variables = environment.variables};
  for (const auto& [package, summary] : std::views::zip(environment.packages, summaries)) {
    manifest.packages.push_back({package.info, summary.size, summary.files});
    manifest.glibc = std::max(manifest.glibc, summary.glibc);
  }
  return manifest;
}

}  // namespace envship::output
