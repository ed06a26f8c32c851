#include "describe/lock_check.hpp"
#include "describe/source.hpp"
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
  for (const auto* name : {"environment.yml", "Pipfile", "Pipfile.lock", "Requirements.txt"}) {
    write(name);
    EXPECT_EQ(found(), name);
  }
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
  EXPECT_EQ(lines_to_meet(requirements, {}), (Strings{"a==1", "b==${PATH}", "c"}));
  EXPECT_EQ(requirements.index_options.at(0).second, "https://x.example/simple");
}

TEST(LockCheck, NamesTheFirstLineThatTheLockDoesNotMeet) {
  const describe::LockedPackages locked{{"alpha", "1.5"}, {"foo-bar", "2.0"}, {"built", ""}};
  const std::array installed{
      Package{.info = {.name = "alpha",
                       .origin = "wheel",
                       .depends = {"beta; extra == 'more'", "foo_bar; extra == 'fast'", "pyspark; extra == 'fast'"}}}};
  const auto unmet = [&](const Strings& lines) { return first_unmet(lines, locked, installed).value_or("none"); };
  EXPECT_EQ(unmet({"alpha>=1,<2", "Foo_Bar==2.*", "built>3", "alpha[fast]"}), "none");
  EXPECT_EQ(unmet({"alpha", "alpha>=2", "gamma"}), "alpha>=2");
  EXPECT_EQ(unmet({"gamma"}), "gamma");
  EXPECT_EQ(unmet({"alpha[more]"}), "alpha[more]");
}

TEST(LockCheck, AConstraintCountsOnlyForWhatIsInstalled) {
  describe::Requirements requirements;
  for (const auto* line : {"alpha<2", "beta<2"}) requirements.add(line, "", {}, describe::Role::constraint);
  EXPECT_EQ(lines_to_meet(requirements, {{"beta", "1"}}), Strings{"beta<2"});
}

}  // namespace
}  // namespace envship::test
