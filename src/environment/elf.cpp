#include "environment/elf.hpp"

#include <elf.h>

namespace envship {
namespace {

constexpr std::size_t most_records = 4096;

class ElfReader {
 public:
  explicit ElfReader(const Fd& file) : file_(file), size_(file.size()) {}

  Elf read() {
    const auto header = at<Elf64_Ehdr>(0);
    Elf elf;
    const bool native = header.e_ident[EI_CLASS] == ELFCLASS64 && header.e_ident[EI_DATA] == ELFDATA2LSB;
    elf.arch = std::format("ELF machine {}", header.e_machine);
    if (native && header.e_machine == EM_X86_64) elf.arch = "x86_64";
    if (native && header.e_machine == EM_AARCH64) elf.arch = "aarch64";
    if (!native) return elf;

    segments_ = array_at<Elf64_Phdr>(header.e_phoff, header.e_phnum);
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_LOAD) require(segment.p_offset, segment.p_filesz);
      if (segment.p_type == PT_DYNAMIC)
        dynamic_ = array_at<Elf64_Dyn>(segment.p_offset, segment.p_filesz / sizeof(Elf64_Dyn));
    }
    dynamic_.erase(std::ranges::find(dynamic_, DT_NULL, &Elf64_Dyn::d_tag), dynamic_.end());
    for (const Elf64_Dyn& entry : dynamic_) {
      if (entry.d_tag == DT_NEEDED) elf.needed.push_back(string(entry.d_un.d_val));
      if (entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH) elf.search_path = split(string(entry.d_un.d_val), ":");
      if (entry.d_tag == DT_RUNPATH) elf.has_runpath = true;
    }
    read_needed_versions(elf);
    if (value(DT_SONAME) != 0 && string(value(DT_SONAME)).starts_with("libstdc++")) read_defined_versions(elf);
    return elf;
  }

 private:
  [[nodiscard]] Error malformed() const { return Error("{} is a truncated or malformed ELF file", file_.path()); }

  void require(std::uint64_t offset, std::uint64_t size) const {
    if (offset > size_ || size > size_ - offset) throw malformed();
  }

  template <typename Record>
  std::vector<Record> array_at(std::uint64_t offset, std::uint64_t count) {
    if (count > most_records || ++reads_ > 4 * most_records) throw malformed();
    require(offset, count * sizeof(Record));
    std::vector<Record> records(count);
    file_.read(offset, {reinterpret_cast<char*>(records.data()), count * sizeof(Record)});
    return records;
  }

  template <typename Record>
  Record at(std::uint64_t offset) {
    return array_at<Record>(offset, 1).front();
  }

  [[nodiscard]] std::uint64_t value(std::int64_t tag) const {
    const auto entry = std::ranges::find(dynamic_, tag, &Elf64_Dyn::d_tag);
    return entry == dynamic_.end() ? 0 : entry->d_un.d_val;
  }

  /// The place in the file of the table that a dynamic entry points at.
  [[nodiscard]] std::uint64_t table(std::int64_t tag) const {
    const std::uint64_t address = value(tag);
    for (const Elf64_Phdr& segment : segments_) {
      if (segment.p_type == PT_LOAD && address - segment.p_vaddr < segment.p_filesz) {
        return address - segment.p_vaddr + segment.p_offset;
      }
    }
    throw malformed();
  }

  std::string string(std::uint64_t index) {
    const std::uint64_t offset = table(DT_STRTAB) + index;
    require(offset, 1);
    const auto letters = array_at<char>(offset, std::min<std::uint64_t>(most_records, size_ - offset));
    return {letters.begin(), std::ranges::find(letters, '\0')};
  }

  static void raise(Version& newest, std::string_view family, std::string_view name) {
    if (name.starts_with(family)) newest = std::max(newest, Version(name.substr(family.size())));
  }

  void read_needed_versions(Elf& elf) {
    std::uint64_t offset = value(DT_VERNEEDNUM) > 0 ? table(DT_VERNEED) : 0;
    for (std::uint64_t left = value(DT_VERNEEDNUM); left > 0; --left) {
      const auto library = at<Elf64_Verneed>(offset);
      const bool from_glibc = is_part_of_glibc(string(library.vn_file));
      std::uint64_t version_offset = offset + library.vn_aux;
      for (unsigned i = 0; i < library.vn_cnt; ++i) {
        const auto version = at<Elf64_Vernaux>(version_offset);
        version_offset += version.vna_next;
        if ((version.vna_flags & VER_FLG_WEAK) != 0) continue;
        raise(from_glibc ? elf.glibc : elf.glibcxx, from_glibc ? "GLIBC_" : "GLIBCXX_", string(version.vna_name));
      }
      offset += library.vn_next;
    }
  }

  void read_defined_versions(Elf& elf) {
    std::uint64_t offset = value(DT_VERDEFNUM) > 0 ? table(DT_VERDEF) : 0;
    for (std::uint64_t left = value(DT_VERDEFNUM); left > 0; --left) {
      const auto version = at<Elf64_Verdef>(offset);
      raise(elf.defines_glibcxx, "GLIBCXX_", string(at<Elf64_Verdaux>(offset + version.vd_aux).vda_name));
      offset += version.vd_next;
    }
  }

  const Fd& file_;
  std::uint64_t size_;
  std::size_t reads_ = 0;
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Dyn> dynamic_;
};

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

std::optional<Elf> read_elf(const Fd& file) {
  if (file.size() < elf_magic.size() || file.read(0, elf_magic.size()) != elf_magic) return std::nullopt;
  return ElfReader(file).read();
}

bool is_shared_library_name(std::string_view path) { return path.ends_with(".so") || base_name(path).contains(".so."); }

bool is_essential_binary(std::string_view path) {
  if (path.starts_with("bin/python")) return true;
  if (!is_shared_library_name(path) || contains_any(path, {"/tests/", "/test/"})) return false;
  const bool beside_interpreter = path.starts_with("lib/") && std::ranges::count(path, '/') == 1;
  return beside_interpreter || path.contains(".libs/") || contains_any(base_name(path), {".cpython-", ".abi3."});
}

bool is_part_of_glibc(std::string_view library) {
  return starts_with_any(library, {"ld-linux", "libnss_", "libBrokenLocale."}) ||
         one_of(library, {"libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1",
                          "libresolv.so.2", "libnsl.so.1", "libanl.so.1", "libmvec.so.1", "libthread_db.so.1"});
}

bool is_gpu_driver(std::string_view library) {
  return starts_with_any(library, {"libcuda.so", "libnvidia-", "libnvcuvid.so", "libamdhip", "libhsa-runtime"});
}

}  // namespace envship
