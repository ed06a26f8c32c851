#include "base/process.hpp"
#include "output/layer_plan.hpp"
#include "output/tar_gz.hpp"
#include "output/writers.hpp"
#include "output/zip.hpp"
#include "random_tree.hpp"

namespace envship::test {
namespace {

std::vector<Item> items_for(const Tree& tree) {
  std::vector<Item> items;
  for (const auto& [path, node] : tree) {
    Item& item = items.emplace_back(entry_for(path, node));
    if (item.entry.has_content()) item.set_text(node.content);
  }
  return items;
}

void expect_round_trip(const Strings& extractor,
                       const std::function<void(const std::vector<Item>&, const Fd&, unsigned)>& write) {
  for (unsigned seed = 0; seed < 12; ++seed) {
    const TempFolder folder = scratch();
    const Tree tree = random_tree(seed, "top");
    const Fd archive = Fd::create(folder.fresh());
    write(items_for(tree), archive, seed);
    Command command{.arguments = extractor, .variables = {{"LC_ALL", "C.UTF-8"}}, .folder = folder.fresh()};
    command.arguments.push_back(archive.path());
    make_folders(command.folder);
    run_or_throw(command, "extract");
    EXPECT_TRUE(read_tree(command.folder) == tree) << "seed " << seed;
  }
}

TEST(Archives, GnuTarReadsRandomTreesFromJoinedRuns) {
  setenv("ENVSHIP_CACHE_DIR", (fs::temp_directory_path() / "envship-unit-tests").c_str(), 1);
  expect_round_trip({"tar", "-xzf"}, [](const std::vector<Item>& items, const Fd& to, unsigned seed) {
    const auto middle = items.begin() + (std::ssize(items) / 2);
    output::join_runs(std::array{output::deflate_items({items.begin(), middle}, {}),
                                 output::deflate_items({middle, items.end()}, {.level = seed % 3})},
                      to);
  });
}

TEST(Archives, GnuTarReadsRandomTreesFromOneStream) {
  expect_round_trip({"tar", "-xf"}, [](const auto& items, const Fd& to, unsigned seed) {
    output::write_tar(items, "", seed % 2 == 0 ? "" : "zstd", {}, to);
  });
}

TEST(Archives, UnzipReadsRandomTrees) {
  expect_round_trip({"unzip", "-q"},
                    [](const auto& items, const Fd& to, unsigned) { output::write_zip(items, {}, to); });
}

TEST(LayerPlan, OneMorePackageChangesOneLayerAndTheNumberIsBounded) {
  std::vector<output::Weighed> packages;
  for (std::uint64_t i = 0; i < 2000; ++i) packages.push_back({std::to_string(i), i * i * 10});
  const auto before = output::plan_layers(packages);
  packages.push_back({"added", 1000});
  const auto after = output::plan_layers(packages);
  EXPECT_LE(before.size(), 80);
  EXPECT_EQ(std::ranges::count_if(after, [&](const auto& layer) { return !std::ranges::contains(before, layer); }), 1);
}

}  // namespace
}  // namespace envship::test
