#include <gtest/gtest.h>

#include "base/secrets.hpp"
#include "describe/dependency_table.hpp"
#include "document/documents.hpp"
#include "environment/portable.hpp"
#include "environment/target.hpp"
#include "image/repository.hpp"
#include "store/aws.hpp"

namespace envship::test {
namespace {

TEST(Text, CredentialsLeaveEveryKindOfAddress) {
  EXPECT_EQ(without_credentials("see https://me:p%40ss@host/a@b and git+https://token@host/r.git"),
            "see https://host/a@b and git+https://host/r.git");
  EXPECT_EQ(without_credentials("https://host/t/tk-123/channel/x"), "https://host/channel/x");
  EXPECT_EQ(without_credentials("https://host/api/repo/t/0123456789abcdef0123456789abcdef/main"),
            "https://host/api/repo/main");
  EXPECT_EQ(without_credentials("https://host/x.whl?X-Amz-Signature=abc"), "https://host/x.whl");
  for (const auto* plain : {"git+ssh://git@host/r.git", "abfss://box@account/path", "file:///t/a/b",
                            "https://host/source/t/tqdm/tqdm-4.tar.gz", "http://host/?page=2"})
    EXPECT_EQ(without_credentials(plain), plain);
}

TEST(Toml, AnyKeyIsReadBack) {
  const Json table{{"a.b", 1}, {"c d", {{"", true}}}};
  EXPECT_EQ(parse_toml(to_toml(table), "test"), table);
}

TEST(Version, ComparesByNumberAndKnowsSpecifiers) {
  EXPECT_LT(Version("3.9"), Version("3.10.0-amzn-1"));
  EXPECT_TRUE(Version("3.12.4").satisfies(">=3.9, <3.13, !=3.11.*"));
  EXPECT_TRUE(Version("3.12.4").satisfies("~=3.10"));
  EXPECT_FALSE(Version("3.12.4").satisfies("~=3.10.1"));
  EXPECT_FALSE(Version("2.0").satisfies("<2"));
}

TEST(Poetry, ConstraintsBecomeSpecifiers) {
  const std::map<std::string, std::string> cases{
      {"^1.2.3", ">=1.2.3,<2"},  {"^0.2.3", ">=0.2.3,<0.3"}, {"^0.0.3", ">=0.0.3,<0.0.4"}, {"~1.2.3", ">=1.2.3,<1.3"},
      {"~1", ">=1,<2"},          {"1.2.*", "==1.2.*"},       {">= 1, < 2", ">=1,<2"},      {"*", ""},
      {"1.16 || 1.14", "==1.16"}};
  for (const auto& [poetry, standard] : cases) EXPECT_EQ(describe::from_poetry_version(poetry), standard);
}

TEST(Prefixes, OnlyWholePathsAreReplaced) {
  EXPECT_EQ(replace_prefixes("#!/usr/bin/env /env/bin -I/env/include /env2 x=/env:/env", {"/env"}, "P"),
            "#!/usr/bin/env P/bin -IP/include /env2 x=P:P");
}

TEST(Prefixes, ASlotGrowsOnlyIntoItsPadding) {
  std::string slot = std::string(bundle::placeholder) + "/ssl";
  slot.resize(30, '\0');
  EXPECT_STREQ(bundle::relocate_slot(slot, "/a/much/longer/prefix").c_str(), "/a/much/longer/prefix/ssl");
  EXPECT_EQ(bundle::relocate_slot(slot, std::string(26, 'x')), slot);
}

TEST(Target, TakesPresetsAndParts) {
  EXPECT_EQ(parse_target("EMR-7-arm64").platform.str(), "aarch64-glibc2.34");
  EXPECT_EQ(parse_target("linux/x86-64:2.17").platform.str(), "x86_64-glibc2.17");
  EXPECT_EQ(parse_target("glue-4").python, Version(3, 10));
  EXPECT_THROW(std::ignore = parse_target("x86_64-glibc2.12"), Error);
}

TEST(Aws, AnEndpointNamesItsRegion) {
  EXPECT_EQ(store::region_in("https://s3.eu-west-1.amazonaws.com"), "eu-west-1");
  EXPECT_EQ(store::region_in("s3-us-gov-west-1.amazonaws.com"), "us-gov-west-1");
  EXPECT_EQ(store::region_in("s3.amazonaws.com"), "");
  EXPECT_EQ(store::region_in("http://my-store-1.example.com"), "");
}

TEST(ImageReference, FollowsDockersRules) {
  EXPECT_EQ(image::Reference("spark").str(), "docker.io/library/spark:latest");
  EXPECT_EQ(image::Reference("localhost:5000/a/b:1").str(), "localhost:5000/a/b:1");
  EXPECT_EQ(image::Reference("host.example/a:1@sha256:ff").str(), "host.example/a@sha256:ff");
  EXPECT_EQ(image::Reference("docker-archive:out.tar:app:2").name, "app");
  EXPECT_THROW(image::Reference("Upper/Case"), Error);
}

}  // namespace
}  // namespace envship::test
