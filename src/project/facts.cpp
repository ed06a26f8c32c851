#include "project/facts.hpp"

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "cache/cached_folder.hpp"

namespace envship::project {
namespace {

constexpr std::string_view reader_script =
#include "project/read_modules.py.inc"
    ;

/// About a third of a second's work, against 10 ms to start an interpreter.
constexpr std::size_t modules_in_batch = 200;

/// As a module in the cache, where Python keeps its bytecode. Compiling it would take as long as starting Python.
fs::path reader_folder() {
  return cache::folder_for(key_of("reader", reader_script), "reader", [](const fs::path& folder) {
    make_folders(folder);
    write_file(folder / "read_modules.py", reader_script);
  });
}

constexpr const char* start_reader =
    "import sys; sys.path.append(sys.argv[1]); import read_modules; sys.path.pop(); read_modules.main()";

/// Takes the text up to the separator from the front, and the separator with it.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view taken = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(taken.size() + 1, text.size()));
  return taken;
}

/// Takes one module's lines from the front, and the empty line that ends them.
std::string_view take_module(std::string_view& text) {
  const std::string_view lines = text.substr(0, text.starts_with('\n') ? 0 : text.find("\n\n") + 1);
  text.remove_prefix(std::min(lines.size() + 1, text.size()));
  return lines;
}

}  // namespace

Facts::Facts(fs::path top, const Interpreter& python)
    : top_(std::move(top)), python_(python.host), key_(key_of("facts", top_.native(), python.library, reader_script)) {
  const auto checksum = cache::recall(key_);
  if (!checksum) return;
  std::string_view text = texts_.emplace_back(try_read_file(cache::item(key_ + ".facts")).value_or(""));
  if (*checksum != to_hex(fast_hash(text))) return;
  while (!text.empty()) {
    const std::uint64_t stamp = to_number(take_until(text, ' ')).value_or(0);
    const std::string_view path = take_until(text, '\n');
    known_[path] = {stamp, take_module(text)};
  }
}

void Facts::refresh(std::span<const Found> modules) {
  std::vector<const Found*> changed;
  for (const Found& module : modules) {
    const auto known = known_.find(module.path);
    if (known == known_.end() || known->second.stamp != module.stamp) changed.push_back(&module);
  }
  const auto batches = changed | std::views::chunk(modules_in_batch) | std::ranges::to<std::vector>();
  Strings outputs = parallel_map(batches, [&](const auto& batch) {
    Command read{.arguments = {python_, "-I", "-S", "-Wignore", "-c", start_reader, reader_folder()}, .folder = top_};
    for (const Found* module : batch) read.input += module->path + "\n";
    return run_or_throw(read, "read the project's modules");
  });
  for (auto [batch, output] : std::views::zip(batches, outputs)) {
    std::string_view text = texts_.emplace_back(std::move(output));
    for (const Found* module : batch) known_[texts_.emplace_back(module->path)] = {module->stamp, take_module(text)};
    has_news_ = true;
  }
}

std::vector<Fact> Facts::of(const std::string& path) const {
  std::vector<Fact> facts;
  for (std::string_view lines = known_.at(path).facts; !lines.empty();) {
    std::string_view line = take_until(lines, '\n');
    facts.push_back({.kind = static_cast<Fact::Kind>(take_until(line, '\t').front()),
                     .line = static_cast<int>(to_number(take_until(line, '\t')).value_or(0)),
                     .optional = take_until(line, '\t') == "1",
                     .text = take_until(line, '\t'),
                     .names = line});
  }
  return facts;
}

void Facts::save() const {
  if (!has_news_) return;
  std::string text;
  for (const auto& [path, known] : known_)
    text.append(std::to_string(known.stamp)).append(" ").append(path).append("\n").append(known.facts).append("\n");
  const fs::path made = cache::scratch().fresh();
  write_file(made, text);
  cache::keep(made, key_ + ".facts");
  cache::remember(key_, to_hex(fast_hash(text)), key_ + ".facts");
}

}  // namespace envship::project
