// The code that threads share. These tests also run under ThreadSanitizer.
#include <atomic>

#include "base/parallel.hpp"
#include "base/process.hpp"
#include "bundle/extract.hpp"
#include "bundle/manifest.hpp"
#include "random_tree.hpp"

namespace envship::test {
namespace {

using bundle::Layer;

const bool many_threads = setenv("ENVSHIP_THREADS", "6", 1) == 0;

TEST(Parallel, NestedLoopsVisitEverythingOnce) {
  ASSERT_TRUE(many_threads);
  std::vector<std::atomic<int>> visits(40 * 50);
  parallel_for(
      40, [&](std::size_t outer) { parallel_for(50, [&](std::size_t inner) { ++visits[(outer * 50) + inner]; }); });
  EXPECT_TRUE(std::ranges::all_of(visits, [](const auto& count) { return count == 1; }));
}

TEST(Parallel, OrderedStepsStayInOrderAndAFailureEndsTheLoop) {
  std::vector<std::size_t> order;
  const auto loop = [&](std::size_t failing) {
    parallel_in_order(500, [&](std::size_t i, const InOrder& in_order) {
      if (i == failing) throw Error("step {}", i);
      in_order([&] { order.push_back(i); });
    });
  };
  loop(500);
  EXPECT_TRUE(std::ranges::equal(order, std::views::iota(0UZ, 500UZ)));
  order.clear();
  EXPECT_EQ(failure_of([&] { loop(100); }), "step 100");
  EXPECT_LE(order.size(), 100);
}

TEST(Process, FeedsAndDrainsMoreThanAPipeHolds) {
  const std::string input(1 << 20, 'x');
  const Outcome outcome =
      run({.arguments = {"sh", "-c", "cat; echo $WORD >&2; exit 3"}, .variables = {{"WORD", "said"}}, .input = input});
  EXPECT_TRUE(outcome.out == input);
  EXPECT_EQ(outcome.err, "said\n");
  EXPECT_EQ(outcome.status, 3);
}

TEST(Layers, RandomTreesComeBackTheSameWhenMergedAndSplit) {
  for (unsigned seed = 0; seed < 8; ++seed) {
    const TempFolder folder = scratch();
    const std::array trees{random_tree(seed, "one"), random_tree(seed + 100, "two")};
    std::vector<bundle::LayerPart> parts;
    for (const Tree& tree : trees) {
      const fs::path file = folder.fresh();
      parts.push_back({{file}, write_layer(file, tree)});
    }
    const fs::path merged = folder.fresh();
    const auto ref = merge_layers(Fd::create(merged), parts);
    const std::array second{bundle::LayerPart{{merged}, ref, trees[0].size()}};
    EXPECT_EQ(merge_layers(Fd::create(folder.fresh()), second).sha256, parts[1].ref.sha256);

    Tree both = trees[0];
    both.insert_range(trees[1]);
    const fs::path root = folder.fresh();
    make_folders(root);
    bundle::extract(std::array{Layer({merged}, ref)}, {.folder = root});
    EXPECT_TRUE(read_tree(root) == both) << "seed " << seed;
  }
}

TEST(Layers, EveryFlippedBitIsNoticed) {
  const TempFolder folder = scratch();
  const fs::path file = folder.fresh();
  const auto ref = write_layer(file, {{"a", {.content = "some content"}}, {"b", {.content = "more"}}});
  const std::string whole = read_file(file);
  for (std::size_t bit = 0; bit < whole.size() * 8; ++bit) {
    std::string damaged = whole;
    damaged[bit / 8] ^= static_cast<char>(1 << (bit % 8));
    write_file(file, damaged);
    ASSERT_TRUE(failure_of([&] { Layer({file}, ref).verify(); }).contains(file.native())) << "bit " << bit;
  }
}

TEST(Layers, NothingLeavesTheRoot) {
  const Node up{bundle::Kind::link, ".."};
  for (const Tree& tree :
       {Tree{{"../a", {}}}, Tree{{"/a", {}}}, Tree{{"a", up}}, Tree{{"a", {bundle::Kind::link, "/etc"}}},
        Tree{{"d/up", up}, {"d/out", {bundle::Kind::link, "up/.."}}}, Tree{{"d/up", up}, {"d/up/x", up}}}) {
    const TempFolder folder = scratch();
    const fs::path file = folder.fresh();
    const auto ref = write_layer(file, tree);
    const fs::path root = folder.fresh();
    make_folders(root);
    EXPECT_NE(failure_of([&] { bundle::extract(std::array{Layer({file}, ref)}, {.folder = root}); }), "")
        << tree.rbegin()->first;
  }
}

TEST(Layers, TheLaterLayerWins) {
  const TempFolder folder = scratch();
  std::vector<Layer> layers;
  for (const auto* content : {"old", "newer"}) {
    const fs::path file = folder.fresh();
    layers.emplace_back(bundle::LayerPlace{file}, write_layer(file, {{"a", {.content = content}}}));
  }
  const fs::path root = folder.fresh();
  make_folders(root);
  EXPECT_EQ(bundle::extract(layers, {.folder = root}).files, 1);
  EXPECT_EQ(read_file(root / "a"), "newer");
}

TEST(Manifest, RoundTripsAndRefusesDamage) {
  const bundle::Manifest manifest{
      .python = Version("3.12.1"), .executable = "bin/python3.12", .arch = "x86_64", .packages = {{{.name = "a"}}}};
  const std::string text = serialize(manifest);
  EXPECT_EQ(serialize(bundle::parse_manifest(text, "m")), text);
  EXPECT_TRUE(bundle::parse_manifest(text, "m", bundle::Detail::to_run).packages.empty());
  EXPECT_NE(failure_of([&] { std::ignore = bundle::parse_manifest(replace_all(text, "3.12.1", "3.12.2"), "m"); }), "");
  EXPECT_NE(
      failure_of([] { std::ignore = bundle::parse_manifest(serialize(bundle::Manifest{.executable = "../sh"}), "m"); }),
      "");
}

TEST(Threads, FollowTheLowestQuotaAboveThisProcess) {
  const TempFolder mount = scratch();
  const auto set = [&](const fs::path& file, std::string_view text) {
    make_folders((mount.path() / file).parent_path());
    write_file(mount.path() / file, text);
  };
  set("jobs/one/cpu.max", "max 100000\n");
  EXPECT_EQ(cpu_quota(mount.path(), "0::/jobs/one\n"), std::nullopt);
  set("jobs/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpu_quota(mount.path(), "0::/jobs/one\n"), 3);
  set("cpu/cpu.cfs_quota_us", "200000\n");
  set("cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cpu_quota(mount.path(), "5:cpuset:/jobs\n4:cpu,cpuacct:/hidden/by/the/mount\n"), 2);
}

}  // namespace
}  // namespace envship::test
