#include <set>

#include "check/check.hpp"
#include "environment/inventory.hpp"

namespace envship::check {
namespace {

using enum Severity;

/// What the manylinux policy lets a wheel expect of any machine. Servers often lack the first few.
bool is_expected_of_nodes(std::string_view library) {
  return starts_with_any(library,
                         {"libGL.", "libX", "libICE.", "libSM.", "libxcb.", "libglib-", "libgobject-", "libgthread-",
                          "libstdc++.", "libgcc_s.", "libz.", "libexpat.", "libatomic.", "libcrypt."});
}

class BinaryCheck {
 public:
  explicit BinaryCheck(const Subject& subject)
      : subject_(subject),
        target_(subject.target),
        inventories_(take_inventories(subject.environment, subject.selection)) {
    for (const Inventory& inventory : inventories_) {
      libraries_.insert_range(inventory.libraries);
      for (const Elf& elf : inventory.binaries | std::views::values) glibcxx_ = std::max(glibcxx_, elf.defines_glibcxx);
    }
  }

  Findings run() {
    for (const auto& [package, inventory] : std::views::zip(subject_.environment.packages, inventories_)) {
      for (const auto& path : inventory.malformed)
        add(error, path, "is a truncated or malformed ELF file", "install " + package.info.name + " again");
      check_processor(package, inventory);
      check_versions(package, native(inventory.binaries), error);
      check_versions(package, native(inventory.other_libraries), loads_other_libraries(inventory) ? error : warning);
      check_libraries(package, inventory);
    }
    if (!target_.chosen && newest_glibc_ > target_.platform.glibc) {
      add(warning, newest_glibc_file_,
          std::format("needs glibc {}, so this will not run on older nodes", newest_glibc_.str()),
          "name the nodes with --target to be sure, or build from requirements");
    }
    return std::move(findings_);
  }

 private:
  void add(Severity severity, std::string file, std::string message, std::string fix) {
    findings_.push_back({severity, std::move(file), std::move(message), std::move(fix)});
  }

  using Binaries = std::map<std::string, Elf>;

  [[nodiscard]] Binaries native(Binaries binaries) const {
    std::erase_if(binaries, [this](const auto& binary) { return binary.second.arch != subject_.environment.arch; });
    return binaries;
  }

  /// Whether the library that needs the newest glibc is sure to be loaded: it is all that the package has compiled, or
  /// a module links to it. Any other may be one of several, among which the package chooses as it runs.
  [[nodiscard]] bool loads_other_libraries(const Inventory& inventory) const {
    const Binaries others = native(inventory.other_libraries);
    if (others.empty() || inventory.binaries.size() + others.size() == 1) return true;
    const std::string name = fs::path(newest(others, &Elf::glibc).first).filename();
    return std::ranges::any_of(inventory.binaries | std::views::values,
                               [&](const Elf& elf) { return std::ranges::contains(elf.needed, name); });
  }

  [[nodiscard]] static const Binaries::value_type& newest(const Binaries& binaries, Version Elf::* need) {
    return *std::ranges::max_element(binaries, {}, [&](const auto& binary) { return binary.second.*need; });
  }

  /// Some packages carry modules for several platforms, and pick one at run time.
  void check_processor(const Package& package, const Inventory& inventory) {
    if (!native(inventory.binaries).empty()) return;
    const std::string fix = "build from requirements, which are resolved for the target";
    const auto is_module = [](const auto& binary) { return contains_any(binary.first, {".cpython-", ".abi3."}); };
    if (const auto module = std::ranges::find_if(inventory.binaries, is_module); module != inventory.binaries.end()) {
      add(error, module->first,
          std::format("of {} is for {}, and the target is {}", package.info.name, module->second.arch,
                      subject_.environment.arch),
          fix);
    } else if (!inventory.foreign.empty() &&
               std::ranges::all_of(inventory.foreign, [&](const auto& path) { return !path.contains("vendor"); })) {
      add(error, inventory.foreign.front(), std::format("of {} is not for Linux", package.info.name), fix);
    }
  }

  void check_versions(const Package& package, const Binaries& binaries, Severity severity) {
    if (binaries.empty()) return;
    const auto& [path, elf] = newest(binaries, &Elf::glibc);
    if (elf.glibc > newest_glibc_) std::tie(newest_glibc_, newest_glibc_file_) = std::pair(elf.glibc, path);
    if (target_.chosen && elf.glibc > target_.platform.glibc) {
      add(severity, path,
          std::format("of {} needs glibc {}, and the target has {}", package.info.name, elf.glibc.str(),
                      target_.platform.glibc.str()),
          std::format("use a version of {0} with a wheel for it, or --with conda:{0}", package.info.name));
    }
    const auto& [cxx_path, cxx] = newest(binaries, &Elf::glibcxx);
    if (!glibcxx_.empty() && cxx.glibcxx > glibcxx_) {
      add(severity, cxx_path,
          std::format("of {} needs GLIBCXX_{}, and the shipped libstdc++ has {}", package.info.name, cxx.glibcxx.str(),
                      glibcxx_.str()),
          "upgrade libstdcxx-ng in the environment");
    }
  }

  void check_libraries(const Package& package, const Inventory& inventory) {
    std::map<std::string, std::string> missing;
    std::size_t modules = 0;
    std::size_t broken = 0;
    // conda has seen to the needs of its own packages' plug-ins.
    Binaries binaries = native(package.info.origin == "conda" ? Binaries() : inventory.other_libraries);
    binaries.merge(native(inventory.binaries));
    for (const auto& [path, elf] : binaries) {
      bool loads = true;
      for (const std::string& needed : elf.needed) {
        const std::string library = fs::path(needed).filename();
        if (is_part_of_glibc(library) || libraries_.contains(library)) continue;
        if (path.contains("lib/libtk")) continue;  // Every Python has it, and no job opens a window.
        missing.emplace(library, path);
        loads = loads && (is_gpu_driver(library) || is_expected_of_nodes(library));
      }
      const bool is_module =
          path.contains("site-packages/") && !path.contains(".libs/") && inventory.binaries.contains(path);
      modules += is_module ? 1 : 0;
      broken += is_module && !loads ? 1 : 0;
    }
    // One module of many that cannot load is an optional back end, like numba's for TBB.
    const bool unusable = modules > 0 && broken == modules;
    report_missing(package, missing, unusable);
  }

  /// `missing` has each library, and a binary that needs it.
  void report_missing(const Package& package, const std::map<std::string, std::string>& missing, bool unusable) {
    const Severity when_missing = subject_.has_base_image ? warning : error;
    for (const auto& [library, path] : missing) {
      if (is_gpu_driver(library)) {
        add(note, path, std::format("needs the GPU driver's {}", library), "the nodes must have the driver");
      } else if (subject_.selection.modules_only && package.info.origin == "conda" && !is_expected_of_nodes(library)) {
        add(error, path, std::format("of {} needs {}, which a zip of modules cannot carry", package.info.name, library),
            "build from requirements, whose wheels include their libraries");
      } else {
        const bool needed = unusable && !is_expected_of_nodes(library);
        add(needed ? when_missing : note, path,
            std::format("of {} needs {}, which is not in the environment", package.info.name, library),
            std::format("add the conda package that has it, with --with conda:NAME{}",
                        needed ? ", or use a wheel that includes it" : ", unless the nodes have it"));
      }
    }
  }

  const Subject& subject_;
  const Target& target_;
  std::vector<Inventory> inventories_;
  std::set<std::string> libraries_;
  Version glibcxx_;
  Version newest_glibc_;
  std::string newest_glibc_file_;
  Findings findings_;
};

}  // namespace

Findings check_binaries(const Subject& subject) { return BinaryCheck(subject).run(); }

}  // namespace envship::check
