#include "parsers.hpp"

#include "random_tree.hpp"

namespace envship::test {
namespace {

TEST(Parsers, SurviveTheCorpusAndSeededDamageToIt) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto corpus = list_folder(ENVSHIP_CORPUS);
  ASSERT_GE(corpus.size(), 5);
  for (const fs::path& file : corpus) {
    const std::string whole = read_file(file);
    EXPECT_GT(parse_everything(whole), 0) << file;
    for (int turn = 0; turn < 100; ++turn) {
      std::string damaged = whole.substr(0, turn % 4 == 0 ? 1 + (random() % whole.size()) : whole.size());
      for (int count = 0; count < 3; ++count) damaged[random() % damaged.size()] = static_cast<char>(random());
      EXPECT_GT(parse_everything(damaged), 0) << file;
    }
  }
}

TEST(Elf, ReadsThisProgram) {
  const Elf elf = read_elf(Fd("/proc/self/exe")).value_or(Elf());
  EXPECT_TRUE(std::ranges::contains(elf.needed, "libc.so.6"));
  EXPECT_GE(elf.glibc, Version(2, 2));
  EXPECT_LE(elf.glibc, Version(2, 17));
}

}  // namespace
}  // namespace envship::test
