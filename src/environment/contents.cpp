#include "environment/contents.hpp"

#include <climits>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "bundle/chunks.hpp"
#include "environment/bytecode.hpp"
#include "environment/elf.hpp"
#include "environment/portable.hpp"

namespace envship {
namespace {

using bundle::chunk_buffer;
using bundle::chunk_size;
using bundle::Plain;
using bundle::Relocation;

/// What reading a file finds, beside its item.
struct Examined {
  bool stays_behind = false;
  std::unique_ptr<Item> bytecode;
  Version glibc;
};

bool wants_bytecode(const Item& item) {
  // Tests are a fifth of the compiling, and no job imports them.
  const bundle::Entry& entry = item.entry;
  return entry.has_content() && entry.path.ends_with(".py") && entry.relocation == Relocation::none &&
         !is_in_tests(entry.path) && !entry.path.starts_with("bin/");
}

/// Reads each file of one package once, for its hash, its embedded prefixes and the bytecode that came with it.
class Examiner {
 public:
  Examiner(const Package& package, const Environment& environment, const Selection& selection)
      : prefixes_(package.prefixes), environment_(environment), for_job_(selection.for_job) {}

  Examined examine(const File& file, Item& item) const {
    if (!file.problem.empty()) {
      throw Error("cannot pack {}: {}", file.source, file.problem)
          .hint("remove it, or leave it out with --exclude {}", shell_quote(file.path));
    }
    Examined result;
    item.entry = {.path = file.path, .kind = file.kind};
    if (file.kind == Kind::link) item.entry.target = file.content();
    if (!item.entry.has_content()) return result;
    if (file.text) {
      item.set_text(*file.text);
      result.stays_behind = !make_portable(item, *file.text, file);
      return result;
    }

    const Fd source(file.source);
    const struct stat status = source.status();
    item.entry.size = status.st_size;
    item.source = file.source;
    item.source_time = modification_time(status);
    if (is_essential_binary(file.path)) result.glibc = glibc_needed_by(source);
    if (item.entry.size > chunk_size) {
      examine_large(file, source, item);
    } else {
      examine_small(file, source, item, result);
    }
    return result;
  }

 private:
  [[nodiscard]] bool make_portable(Item& item, std::string_view text, const File& file) const {
    return (for_job_ && file.path.starts_with("bin/")) || make_text_portable(item, text, file.embeds, prefixes_);
  }

  [[nodiscard]] Version glibc_needed_by(const Fd& source) const {
    try {
      const auto elf = read_elf(source);
      return elf && elf->arch == environment_.arch ? elf->glibc : Version();
    } catch (const Error&) {
      return {};  // `check` reports a malformed binary.
    }
  }

  void examine_small(const File& file, const Fd& source, Item& item, Examined& result) const {
    const auto buffer = chunk_buffer<Plain>().first(item.entry.size);
    source.read(0, buffer);
    const std::string_view content(buffer);
    item.hash = fast_hash(content);
    if (content.contains('\0')) {
      if (file.embeds == Embeds::padded_text) make_binary_portable(item, source, prefix_offsets(content, 0), prefixes_);
    } else if (!make_portable(item, content, file)) {
      result.stays_behind = true;
    } else if (wants_bytecode(item) && !item.source.empty()) {
      if (auto reused = reuse_bytecode(file, content, item.source_time, environment_.python))
        result.bytecode = std::make_unique<Item>(*std::move(reused));
    }
  }

  void examine_large(const File& file, const Fd& source, Item& item) const {
    struct Part {
      std::string hash;
      std::vector<std::uint64_t> offsets;
      bool binary = false;
    };
    // Small enough to stay in the processor's cache between the read and the hash.
    constexpr std::uint64_t part_size = 256 << 10;
    constexpr std::uint64_t largest_text = 16 << 20;
    const std::uint64_t overlap = file.embeds == Embeds::nothing ? 0 : PATH_MAX;
    const auto parts =
        parallel_map(std::views::iota(0UZ, (item.entry.size + part_size - 1) / part_size), [&](std::size_t i) {
          const std::uint64_t offset = i * part_size;
          const auto buffer = chunk_buffer<Plain>().first(std::min(part_size + overlap, item.entry.size - offset));
          source.read(offset, buffer);
          const std::string_view content(buffer);
          Part part{.hash = fast_hash(content.substr(0, part_size))};
          if (overlap == 0) return part;
          part.binary = content.contains('\0');
          part.offsets = prefix_offsets(content, offset);
          std::erase_if(part.offsets, [&](std::uint64_t found) { return found >= offset + part_size; });
          return part;
        });
    std::vector<std::uint64_t> offsets;
    for (const Part& part : parts) {
      item.hash = fast_hash(item.hash + part.hash);
      offsets.append_range(part.offsets);
    }
    if (offsets.empty()) return;
    if (std::ranges::any_of(parts, &Part::binary)) {
      if (file.embeds == Embeds::padded_text) make_binary_portable(item, source, offsets, prefixes_);
    } else if (item.entry.size <= largest_text) {
      std::ignore = make_portable(item, item.content(), file);
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> prefix_offsets(std::string_view content, std::uint64_t base) const {
    std::vector<std::uint64_t> offsets;
    for (const Occurrence& found : find_prefixes(content, prefixes_)) offsets.push_back(base + found.offset);
    return offsets;
  }

  const Strings& prefixes_;
  const Environment& environment_;
  bool for_job_;
};

std::vector<const File*> select(std::span<const File> files, const Interpreter& python, const Selection& selection,
                                Summary& summary) {
  std::vector<const File*> selected;
  for (const File& file : files) {
    if (file.path.contains("__pycache__/") || file.path.ends_with("__pycache__")) continue;
    const auto verdict = selection.judge(file.path, python);
    if (verdict == Selection::Verdict::keep) selected.push_back(&file);
    if (verdict == Selection::Verdict::slim) {
      summary.slimmed_size += file.size;
      summary.slimmed_modules += file.path.ends_with(".py") ? 1 : 0;
    }
  }
  return selected;
}

/// Sorted by path.
std::vector<Item> bytecode_for(std::span<const Item> items, std::span<Examined> examined, const Interpreter& python,
                               const Selection& selection) {
  std::vector<Item> bytecode;
  if (selection.without_bytecode) return bytecode;
  std::vector<const Item*> uncompiled;
  for (const auto& [item, found] : std::views::zip(items, examined)) {
    if (!wants_bytecode(item)) continue;
    const bool filtered = !selection.filters.empty() &&
                          selection.judge(bytecode_path(item.entry.path, python), python) != Selection::Verdict::keep;
    if (filtered) continue;
    if (found.bytecode) {
      bytecode.push_back(std::move(*found.bytecode));
    } else {
      uncompiled.push_back(&item);
    }
  }
  bytecode.append_range(compile_modules(uncompiled, python) | std::views::as_rvalue);
  if (selection.for_bundle) std::ranges::for_each(bytecode, skip_source_check);
  std::ranges::sort(bytecode, {}, path_of);
  return bytecode;
}

}  // namespace

Summary& Summary::operator+=(const Summary& other) {
  size += other.size;
  files += other.files;
  slimmed_size += other.slimmed_size;
  slimmed_modules += other.slimmed_modules;
  glibc = std::max(glibc, other.glibc);
  return *this;
}

std::string Contents::key() const {
  Key key;
  for (const Item& item : items) {
    const bundle::Entry& entry = item.entry;
    key.add(entry.path).add(std::to_underlying(entry.kind)).add(std::to_underlying(entry.relocation));
    key.add(entry.size).add(entry.target).add(item.hash);
    for (const Item::Patch& patch : item.patches) key.add(patch.offset).add(patch.bytes);
  }
  return key.hex();
}

Contents prepare(const Package& package, const Environment& environment, const Selection& selection) {
  Contents contents;
  std::vector<Item>& items = contents.items;
  const auto selected = select(package.files(), environment.python, selection, contents.summary);
  const Examiner examiner(package, environment, selection);
  items.resize(selected.size());
  auto examined = parallel_map(std::views::iota(0UZ, items.size()),
                               [&](std::size_t i) { return examiner.examine(*selected[i], items[i]); });
  std::vector<Item> bytecode = bytecode_for(items, examined, environment.python, selection);
  for (auto [item, found] : std::views::zip(items, examined)) {
    contents.summary.glibc = std::max(contents.summary.glibc, found.glibc);
    if (found.stays_behind) item.entry.path.clear();
  }
  std::erase_if(items, [](const Item& item) { return item.entry.path.empty(); });
  const auto first_bytecode = items.insert_range(items.end(), bytecode | std::views::as_rvalue);
  std::ranges::inplace_merge(items, first_bytecode, {}, path_of);
  for (Item& item : contents.items) {
    if (!selection.prefix.empty()) relocate(item, selection.prefix);
    if (selection.modules_only) item.entry.path.erase(0, environment.python.site_packages().size() + 1);
    contents.summary.size += item.entry.size;
  }
  contents.summary.files = contents.items.size();
  return contents;
}

}  // namespace envship
