#include "describe/git_address.hpp"
#include "describe/source.hpp"
#include "resolve/lock_check.hpp"
#include "sandbox.hpp"

namespace envship::test {
namespace {

class Detection : public Sandbox {
 protected:
  /// The file that is taken for a job in jobs/, and the one that it stands for.
  [[nodiscard]] std::string found() const {
    const describe::Source source =
        describe::find_source(write("jobs/job.py", script), root() / "jobs", Environ(variables));
    return source.path.lexically_relative(root()).native() +
           (source.locks.empty() ? "" : " for " + source.locks.filename().native());
  }

  std::string script;
};

TEST_F(Detection, ANamedFileIsKnownByItsNameOrItsContent) {
  using namespace describe;
  const std::vector<std::tuple<std::string, std::string, const Format*>> cases{
      {"base.in", "six", &requirements_format},
      {"spec.txt", "# made by conda\r\n@Explicit\r\n", &explicit_list_format},
      {"ENV.YAML", "", &environment_yml_format},
      {"other.toml", "[project]", &pyproject_format},
      {"pinned.toml", "lock-version = '1.0'", &pylock_format},
      {"uv.lock", "", &uv_lock_format},
      {"Poetry.lock", "", &poetry_lock_format},
      {"Pipfile", "", &pipfile_format},
      {"a/Pipfile.lock", "", &pipfile_lock_format},
      {"pdm.lock", "", &pdm_lock_format},
      {"Pixi.toml", "", &pixi_format},
      {"pixi.lock", "", &pixi_lock_format},
      {"prod.conda-lock.yml", "", &conda_lock_format},
      {"conda.yaml", "", &environment_yml_format},
      {"python_env.yaml", "", &python_env_format},
      {"setup.py", "", &setuptools_format},
      {"tool.py", "", &script_format}};
  for (const auto& [name, text, format] : cases)
    EXPECT_EQ(named_source(write(name, text), Environ()).format, format) << name;
  EXPECT_EQ(named_source(write("env.tar.gz"), Environ()).kind, Source::Kind::archive);
  EXPECT_EQ(named_source(write("venv/pyvenv.cfg").parent_path(), Environ()).kind, Source::Kind::prefix);
  EXPECT_THROW(std::ignore = named_source(root() / "absent", Environ({{"HOME", root()}})), Error);
}

TEST_F(Detection, EachFileWinsOverThoseBeforeIt) {
  variables = {{"VIRTUAL_ENV", root() / "active"}};
  write("pyproject.toml", "[tool.ruff]");
  EXPECT_EQ(found(), "active");
  for (const auto* name : {"setup.py", "environment.yml", "Pipfile"}) {
    write(name, "install_requires");
    EXPECT_EQ(found(), name);
  }
  write("Pipfile.lock");
  EXPECT_EQ(found(), "Pipfile.lock for Pipfile");
  write("Requirements.txt");
  EXPECT_EQ(found(), "Requirements.txt");
  write("pylock.toml", "lock-version = '1.0'");
  EXPECT_EQ(found(), "pylock.toml for Requirements.txt");
  write("pyproject.toml", "[project]\ndependencies = []");
  EXPECT_EQ(found(), "pyproject.toml");
  write("uv.lock");
  EXPECT_EQ(found(), "uv.lock for pyproject.toml");
  write("jobs/environment.yaml");
  EXPECT_EQ(found(), "jobs/environment.yaml");
  script = "# /// script\n# dependencies = []\n# ///\n";
  EXPECT_EQ(found(), "jobs/job.py");
}

TEST_F(Detection, ARequirementsFileSeesOnlyTheVariablesThatItIsGiven) {
  const auto source =
      describe::named_source(write("r.txt", "a==${PIN}\nb==${PATH}\n-i https://x.example/simple"), Environ());
  const auto requirements = read(source, {.with = {"c"}, .variables = Environ({{"PIN", "1"}})}).requirements;
  EXPECT_EQ(requirements.asked(), (Strings{"a==1", "b==${PATH}", "c"}));
  EXPECT_EQ(requirements.index_options.at(0).second, "https://x.example/simple");
}

TEST(LockCheck, CondaSpecsAreMetAsCondaReadsThem) {
  const describe::CondaPackages locked{.specs = {"https://x.example/linux-64/python-3.11.9-h1_0.conda#00",
                                                 "https://x.example/noarch/ca-certificates-2024.2.2-h2_0.tar.bz2"}};
  for (const auto* spec : {"python", "python=3.11", "python 3.11.*", "ours::python >=3.9,<3.12", "python 3.9.*|3.11.*",
                           "python=3.11.9=h1_0", "ca-certificates"})
    EXPECT_EQ(resolve::first_unmet({.specs = {spec}}, locked), std::nullopt) << spec;
  for (const auto* spec : {"python=3.1", "python==3.11.8", "python >3.11.9", "certificates"})
    EXPECT_EQ(resolve::first_unmet({.specs = {spec}}, locked), spec);
}

TEST(GitAddress, IsTheSameInPipsAndInALocksSpelling) {
  const auto pips = describe::parse_git_address("git+ssh://git@x.example/a/B.git@release/1#subdirectory=lib");
  const auto locks = describe::parse_git_address("git+ssh://git@x.example/a/b?subdirectory=lib&branch=release%2F1#abc");
  EXPECT_TRUE(pips.is_same_place(locks));
  EXPECT_EQ((Strings{pips.revision, locks.revision, locks.commit}), (Strings{"release/1", "release/1", "abc"}));
  EXPECT_FALSE(pips.is_same_place(describe::parse_git_address("git+ssh://git@x.example/a/b")));
}

}  // namespace
}  // namespace envship::test
