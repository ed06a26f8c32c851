#include "parsers.hpp"

#include "random_tree.hpp"

namespace envship::test {
namespace {

using testing::IsSubstring;

std::string sample(const std::string& name) { return read_file(fs::path(ENVSHIP_CORPUS) / name); }

std::string with_bit_flipped(std::string bytes, std::size_t at) {
  bytes.at(at) ^= 1;
  return bytes;
}

/// Why the parser refuses a sample in which one piece was replaced.
std::string refusal_after(const auto& parse, const std::string& name, std::string_view piece, std::string_view other) {
  return failure_of([&] { std::ignore = parse(replace_all(sample(name), piece, other)); });
}

void expect_cuts_refused(const auto& parse, std::string_view bytes, std::size_t shortest = 0) {
  for (std::size_t size = shortest; size < bytes.size(); ++size)
    EXPECT_TRUE(refuses(parse, bytes.substr(0, size))) << "cut to " << size << " bytes";
}

TEST(Corpus, ManifestIsRead) {
  const bundle::Manifest manifest = as_manifest(sample("manifest"));
  EXPECT_EQ(manifest.python.str(), "3.11.17");
  EXPECT_EQ(manifest.executable, "bin/python3.11");
  EXPECT_EQ(manifest.arch, "x86_64");
  EXPECT_EQ(manifest.glibc, Version(2, 17));
  EXPECT_EQ(manifest.variables.at("A"), "b");
  EXPECT_EQ(manifest.packed_size(), 4'105'592);
  ASSERT_EQ(manifest.packages.size(), 1);
  EXPECT_EQ(manifest.packages[0].info.id(), "conda:aws-sdk-cpp");
  EXPECT_EQ(manifest.packages[0].info.depends.size(), 8);
}

TEST(Corpus, ManifestWithAnyByteChangedOrMissingIsRefused) {
  const auto parse = [](std::string_view text) { return bundle::parse_manifest(text, "damaged"); };
  const std::string text = with_checksum(sample("manifest"));
  ASSERT_FALSE(refuses(parse, text));
  for (std::size_t at = 0; at < text.size(); ++at) EXPECT_TRUE(refuses(parse, with_bit_flipped(text, at))) << at;
  expect_cuts_refused(parse, text);
}

TEST(Corpus, UnsoundManifestIsRefusedDespiteItsChecksum) {
  expect_cuts_refused(as_manifest, sample("manifest"));
  EXPECT_PRED_FORMAT2(IsSubstring, "not valid", refusal_after(as_manifest, "manifest", "bin/python", "../python"));
  EXPECT_PRED_FORMAT2(IsSubstring, "not valid", refusal_after(as_manifest, "manifest", "ab10c94d", "ab10"));
  EXPECT_PRED_FORMAT2(IsSubstring, "not valid",
                      refusal_after(as_manifest, "manifest", R"("layer": 0)", R"("layer": 1)"));
  EXPECT_PRED_FORMAT2(IsSubstring, "has format 9",
                      refusal_after(as_manifest, "manifest", R"("format": 1)", R"("format": 9)"));
}

TEST(Corpus, SealedManifestIsReadOnlyWhenWhole) {
  const bundle::Manifest manifest = as_manifest(sample("manifest"));
  const std::string bytes = "launcher" + encode(bundle::Seal{.manifest = manifest, .folder = "/store"});
  const bundle::Seal seal = as_seal(bytes).value();
  EXPECT_EQ(seal.manifest.id(), manifest.id());
  EXPECT_EQ(seal.folder, "/store");
  EXPECT_EQ(seal.offset, 8);
  EXPECT_FALSE(as_seal(bytes.substr(0, bytes.size() - 1)));
  EXPECT_TRUE(refuses(as_seal, replace_all(bytes, "x86_64", "x86_65")));
  EXPECT_TRUE(refuses(as_seal, replace_all(bytes, "launcher0", "launcher3")));
}

TEST(Corpus, IndexIsRead) {
  const bundle::Index expected{
      .entries = {{.path = "a/b", .relocation = bundle::Relocation::binary, .size = 40, .slots = {{4, 20}}},
                  {.path = "a/c", .kind = bundle::Kind::link, .target = "b"}},
      .blocks = {{.packed_size = 10, .size = 40, .sha256 = std::string(32, '\0')}}};
  EXPECT_EQ(bundle::decode_index(sample("index")), expected);
}

TEST(Corpus, DamagedIndexIsRefused) {
  expect_cuts_refused(bundle::decode_index, sample("index"));
  EXPECT_TRUE(refuses(bundle::decode_index, sample("index") + "x"));
  EXPECT_PRED_FORMAT2(IsSubstring, "leaves the environment",
                      refusal_after(bundle::decode_index, "index", "a/b", "/ab"));
  // The slot of 20 bytes becomes one of 37, which ends one byte after its file.
  EXPECT_PRED_FORMAT2(IsSubstring, "is malformed", refusal_after(bundle::decode_index, "index", "\x14", "\x25"));
}

TEST(Corpus, ElfIsRead) {
  const Elf elf = as_elf(sample("elf")).value();
  EXPECT_EQ(elf.arch, "x86_64");
  EXPECT_EQ(elf.needed, Strings{"libc.so.6"});
  EXPECT_EQ(elf.search_path, Strings{"$ORIGIN"});
  EXPECT_TRUE(elf.has_runpath);
  EXPECT_EQ(elf.glibc.str(), "2.2.5");
}

TEST(Corpus, ElfThatIsCutWithinItsSegmentsIsRefused) {
  // The sample's last segment ends here, and the loader needs nothing that follows.
  const std::string loaded = sample("elf").substr(0, 0x448);
  EXPECT_TRUE(as_elf(loaded));
  expect_cuts_refused(as_elf, loaded, elf_magic.size());
  EXPECT_FALSE(as_elf(with_bit_flipped(loaded, 0)));
}

TEST(Corpus, CondaRecordIsRead) {
  const auto record = as_conda_record(sample("conda-record"));
  EXPECT_EQ(record.info.id(), "conda:a");
  EXPECT_EQ(record.info.version, "1");
  EXPECT_EQ(record.info.depends, Strings{"b >=1"});
  EXPECT_EQ(record.url, "https://host.example/a.conda#");
  ASSERT_EQ(record.paths.size(), 1);
  EXPECT_EQ(record.paths[0].path, "x.py");
  EXPECT_EQ(record.paths[0].sha256, "00");
  EXPECT_EQ(record.paths[0].size, 3);
}

TEST(Corpus, DamagedCondaRecordIsRefused) {
  expect_cuts_refused(as_conda_record, sample("conda-record"));
  EXPECT_PRED_FORMAT2(IsSubstring, "is damaged", refusal_after(as_conda_record, "conda-record", R"("b >=1")", "1"));
}

TEST(Corpus, WheelRecordIsRead) {
  const auto record = as_wheel_record(sample("wheel-record"));
  EXPECT_EQ(record.info.id(), "wheel:a");
  EXPECT_EQ(record.info.version, "2");
  EXPECT_EQ(record.info.depends, Strings{"b"});
  ASSERT_EQ(record.paths.size(), 3);
  EXPECT_EQ(record.paths[0].path, "lib/a/b.py");
  EXPECT_EQ(record.paths[0].sha256, sha256_hex(""));
  EXPECT_EQ(record.paths[1].path, "lib/a,\"c");
  EXPECT_EQ(record.paths[2].path, "../bin/x");
}

// RECORD has no checksum and no end mark, so only a hash of the wrong length gives damage away.
TEST(Corpus, WheelRecordDropsAHashThatIsCutShort) {
  const auto record = as_wheel_record(replace_all(sample("wheel-record"), "SuFU", ""));
  EXPECT_EQ(record.paths.at(0).path, "lib/a/b.py");
  EXPECT_EQ(record.paths.at(0).sha256, "");
}

TEST(Corpus, PropertiesAreReadUnlessAnEscapeIsMalformed) {
  const spark::Properties expected{{"spark.master", "yarn"}, {"spark.jars", "a.jar,b.jar"}, {"a key", "café\n"}};
  EXPECT_EQ(spark::parse_properties(sample("properties")), expected);
  EXPECT_PRED_FORMAT2(IsSubstring, "malformed escape",
                      refusal_after(spark::parse_properties, "properties", "00e9", "00g9"));
}

// This takes in whatever the fuzzer has left in the folder, which may be an empty file.
TEST(Corpus, NoFileAndNoSeededDamageToOneCrashesAParser) {
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  const auto corpus = list_folder(ENVSHIP_CORPUS);
  ASSERT_GE(corpus.size(), 6);
  for (const fs::path& file : corpus) {
    const std::string whole = read_file(file);
    EXPECT_NO_THROW(parse_everything(whole)) << file;
    for (int turn = 0; turn < 100 && !whole.empty(); ++turn) {
      std::string damaged = whole.substr(0, turn % 4 == 0 ? 1 + (random() % whole.size()) : whole.size());
      for (int count = 0; count < 3; ++count) damaged[random() % damaged.size()] = static_cast<char>(random());
      EXPECT_NO_THROW(parse_everything(damaged)) << file << ", turn " << turn;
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
