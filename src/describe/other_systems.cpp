#include "describe/other_systems.hpp"

#include "base/text.hpp"

namespace envship::describe {

bool is_for_another_system(std::string_view name) {
  return contains_any(name, {"_osx-", "_win-"}) ||
         starts_with_any(name, {"pyobjc", "vs201", "vs202", "m2-", "m2w64-", "msys2-", "winrt-"}) ||
         one_of(name, {"appnope",
                       "appscript",
                       "applaunchservices",
                       "python.app",
                       "tensorflow-metal",
                       "jax-metal",
                       "pywin32",
                       "pypiwin32",
                       "pywinpty",
                       "winpty",
                       "win_inet_pton",
                       "win-inet-pton",
                       "wincertstore",
                       "windows-curses",
                       "winkerberos",
                       "twisted-iocpsupport",
                       "pyreadline",
                       "pyreadline3",
                       "wmi",
                       "vc",
                       "vc14_runtime",
                       "vcomp14",
                       "ucrt",
                       "libwinpthread",
                       "pthreads-win32",
                       "icc_rt",
                       "console_shortcut",
                       "powershell_shortcut"});
}

bool is_runtime_of_another_system(std::string_view name) {
  return starts_with_any(name, {"libcxx", "libgfortran", "libintl", "libgcc", "libflang"}) ||
         one_of(name, {"llvm-openmp", "libgomp", "_openmp_mutex", "khronos-opencl-icd-loader", "sigtool", "tapi",
                       "cctools", "ld64"});
}

std::optional<std::string> name_on_linux(std::string_view name) {
  return one_of(name, {"tensorflow-macos", "tensorflow-intel"}) ? std::optional("tensorflow") : std::nullopt;
}

bool is_folder_of_conda_build(std::string_view path) {
  // Not any conda-bld: a package that a company built for itself must not become a stranger's of the same name.
  const bool is_public_builders =
      starts_with_any(
          path, {"/home/conda/feedstock_root/", "/Users/runner/miniforge3/", "/Users/runner/mambaforge/", "/D:/bld/",
                 "/C:/bld/", "/C:/ci/", "/C:/ci_3", "/C:/b/abs_", "/opt/concourse/", "/tmp/build/80754af9/",
                 "/Users/builder/", "/Users/cbousseau/", "/Users/ktietz/", "/Users/ec2-user/ci_", "/croot/"}) ||
      matches_glob(std::string(path), "*/abs_*/croot/*");
  return is_public_builders && matches_glob(std::string(path), "*_[0-9][0-9][0-9][0-9]*/work*");
}

}  // namespace envship::describe
