#include "environment/selection.hpp"

#include "base/hash.hpp"

namespace envship {
namespace {

bool is_build_file(std::string_view path, const Interpreter& python) {
  // Static libraries deeper down belong to compilers and to packages that compile at run time.
  const std::string_view folder = bundle::parent_of(path);
  if (ends_with_any(path, {".a", ".la"})) return folder == "lib" || folder.starts_with(python.library + "/config-");
  return starts_with_any(
      path, {"share/man/", "man/", "ssl/man/", "share/info/", "share/doc/", "share/gtk-doc/", "conda-meta/",
             "lib/cmake/", "share/cmake/", "lib/pkgconfig/", "share/pkgconfig/", "etc/conda/test-files/"});
}

bool is_slimmed(std::string_view path, const Interpreter& python) {
  // Packages import their own "testing" and "test" folders, and lazy loaders read __init__.pyi.
  if (path.ends_with("/__init__.pyi") || path.ends_with("/pyconfig.h")) return false;
  return path.contains("/tests/") || path.starts_with(python.library + "/test/") || path.starts_with("include/") ||
         ends_with_any(path, {".pyi", ".h", ".hpp", ".pxd", ".pyx"});
}

}  // namespace

Selection::Verdict Selection::judge(const std::string& path, const Interpreter& python) const {
  if (modules_only && !path.starts_with(python.site_packages() + "/")) return Verdict::drop;
  Verdict verdict = Verdict::keep;
  if (slim && is_slimmed(path, python)) verdict = Verdict::slim;
  if ((for_bundle || slim) && is_build_file(path, python)) verdict = Verdict::drop;
  for (const Filter& filter : filters) {
    if (matches_glob(path, filter.pattern)) verdict = filter.include ? Verdict::keep : Verdict::drop;
  }
  return verdict;
}

std::string Selection::key() const {
  Key key;
  key.add(for_bundle).add(for_job).add(slim).add(modules_only).add(prefix);
  if (without_bytecode) key.add("without bytecode");
  for (const Filter& filter : filters) key.add(filter.include).add(filter.pattern);
  return key.hex();
}

std::string movable_prefix() { return std::format("/proc/self/fd/{}", bundle::prefix_descriptor); }

bool is_in_tests(std::string_view path) { return contains_any(path, {"/tests/", "/test/", "/idle_test/"}); }

}  // namespace envship
