#include "bundle/extract.hpp"

#include <unistd.h>

#include <atomic>
#include <ranges>
#include <unordered_set>

#include "base/parallel.hpp"

namespace envship::bundle {
namespace {

enum class State : std::uint8_t { wanted, replaced, split };

/// Keeps the folder of the last file open. Entries are sorted, so the kernel resolves one name for each file.
class Cursor {
 public:
  explicit Cursor(const Fd& root) : root_(root) {}

  /// The descriptor of the path's folder, or -1, and the name inside it.
  std::pair<int, const char*> seek(const std::string& path) {
    const std::string_view parent = parent_of(path);
    if (parent.empty()) return {root_.get(), path.c_str()};
    if (parent != folder_.path()) {
      const std::string name(parent);
      folder_ = Fd(openat(root_.get(), name.c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC), name);
    }
    return {folder_.get(), path.c_str() + parent.size() + 1};
  }

  Fd open(const std::string& path, int flags, mode_t mode) {
    const auto [folder, name] = seek(path);
    Fd file(openat(folder, name, flags | O_CLOEXEC | O_NOFOLLOW, mode), path);
    if (!file) throw Error::from_errno("create", root_.path() + "/" + path);
    return file;
  }

 private:
  const Fd& root_;
  Fd folder_;
};

mode_t mode_of(const Entry& entry) { return entry.kind == Kind::executable ? 0555 : 0444; }

class Extractor {
 public:
  Extractor(std::span<const Layer> layers, const Extraction& where)
      : layers_(layers), where_(where), root_(where.folder, O_RDONLY | O_DIRECTORY) {}

  Extracted run() {
    settle_overlaps();
    make_folders();
    create_split_files();
    write_blocks();
    finish_files();
    make_links();  // Last, so that nothing is ever written through one.
    add_up();
    return std::move(result_);
  }

 private:
  void settle_overlaps() {
    std::unordered_set<std::string_view> seen;
    states_.resize(layers_.size());
    for (std::size_t layer = layers_.size(); layer-- > 0;) {
      const auto& entries = layers_[layer].index().entries;
      states_[layer].assign(entries.size(), State::wanted);
      for (std::size_t i = entries.size(); i-- > 0;) {
        if (entries[i].kind == Kind::folder || seen.insert(entries[i].path).second) continue;
        states_[layer][i] = State::replaced;
      }
    }
  }

  void make_folders() {
    std::unordered_set<std::string_view> seen{""};
    std::vector<std::vector<std::string>> by_depth;
    for (const Layer& layer : layers_) {
      for (const Entry& entry : layer.index().entries) {
        auto folder = entry.kind == Kind::folder ? std::string_view(entry.path) : parent_of(entry.path);
        for (; seen.insert(folder).second; folder = parent_of(folder)) {
          const std::size_t depth = std::ranges::count(folder, '/');
          by_depth.resize(std::max(by_depth.size(), depth + 1));
          by_depth[depth].emplace_back(folder);
        }
      }
    }
    for (const auto& level : by_depth) {
      in_batches(level.size(), [&](Cursor& cursor, std::size_t i) {
        const auto [parent, name] = cursor.seek(level[i]);
        if (mkdirat(parent, name, 0755) != 0) throw Error::from_errno("create", where_.folder / level[i]);
      });
      result_.folders.append_range(level);
    }
  }

  /// A file that is written more than once stays writable until the end: it spans blocks, or holds the prefix.
  void create_split_files() {
    Cursor cursor(root_);
    for (const auto& [layer, states] : std::views::zip(layers_, states_)) {
      const auto split = [&](std::size_t i) {
        if (states[i] != State::wanted) return;
        cursor.open(layer.index().entries[i].path, O_WRONLY | O_CREAT | O_EXCL, 0600);
        states[i] = State::split;
      };
      for (std::size_t block = 0; block < layer.index().blocks.size(); ++block) {
        if (layer.chunk(block).offset > 0) split(layer.chunk(block).first);
      }
      for (const auto& [i, entry] : std::views::enumerate(layer.index().entries)) {
        if (entry.has_content() && (entry.size == 0 || entry.relocation != Relocation::none)) split(i);
      }
    }
  }

  void write_blocks() {
    // Neighbouring blocks share a file or a folder, whose lock the threads would queue for. Dealing them out in
    // strides keeps the threads apart.
    std::vector<std::pair<std::size_t, std::size_t>> blocks;
    for (std::size_t layer = 0; layer < layers_.size(); ++layer) {
      for (std::size_t block = 0; block < layers_[layer].index().blocks.size(); ++block)
        blocks.emplace_back(layer, block);
    }
    const std::size_t lanes = thread_count();
    const std::size_t stride = (blocks.size() + lanes - 1) / lanes;
    parallel_for(stride * lanes, [&](std::size_t turn) {
      const std::size_t i = (turn % lanes * stride) + (turn / lanes);
      if (i < blocks.size()) write_block(layers_[blocks[i].first], states_[blocks[i].first], blocks[i].second);
    });
  }

  void write_block(const Layer& layer, std::span<const State> states, std::size_t block) const {
    Cursor cursor(root_);
    std::string_view content;
    for_each_part(layer.chunk(block), layer.sizes(), [&](auto i, auto offset, auto at, auto size) {
      if (states[i] == State::replaced) return;
      if (content.empty()) content = layer.read(block);
      const Entry& entry = layer.index().entries[i];
      const int flags = states[i] == State::split ? O_WRONLY : O_WRONLY | O_CREAT | O_EXCL;
      cursor.open(entry.path, flags, mode_of(entry)).write(offset, content.substr(at, size));
    });
  }

  void finish_files() {
    parallel_for(layers_.size(), [&](std::size_t layer) {
      Cursor cursor(root_);
      for (const auto& [entry, state] : std::views::zip(layers_[layer].index().entries, states_[layer])) {
        if (state != State::split) continue;
        const Fd file = cursor.open(entry.path, O_RDWR, 0);
        if (where_.prefix) relocate(file, entry, *where_.prefix);
        if (fchmod(file.get(), mode_of(entry)) != 0) throw Error::from_errno("protect", entry.path);
      }
    });
  }

  void relocate(const Fd& file, const Entry& entry, std::string_view prefix) {
    for (const Slot& slot : entry.slots)
      file.write(slot.offset, relocate_slot(file.read(slot.offset, slot.size), prefix));
    if (entry.relocation != Relocation::text && entry.relocation != Relocation::script) return;
    const std::string text = relocate_text(file.read(0, entry.size), entry.relocation, prefix);
    file.write(0, text);
    growth_ += text.size() - entry.size;
    if (ftruncate(file.get(), static_cast<off_t>(text.size())) != 0) throw Error::from_errno("write", entry.path);
  }

  void make_links() const {
    parallel_for(layers_.size(), [&](std::size_t layer) {
      for (const auto& [entry, state] : std::views::zip(layers_[layer].index().entries, states_[layer])) {
        if (entry.kind != Kind::link || state != State::wanted) continue;
        if (symlinkat(entry.target.c_str(), root_.get(), entry.path.c_str()) != 0) {
          throw Error::from_errno("create", where_.folder / entry.path);
        }
      }
    });
  }

  void add_up() {
    result_.size = growth_;
    for (const auto& [layer, states] : std::views::zip(layers_, states_)) {
      for (const auto& [entry, state] : std::views::zip(layer.index().entries, states)) {
        if (state == State::replaced || entry.kind == Kind::folder || entry.path.contains("__pycache__/")) continue;
        ++result_.files;
        result_.size += entry.size + entry.target.size();
      }
    }
  }

  void in_batches(std::size_t count, const std::function<void(Cursor&, std::size_t)>& body) const {
    constexpr std::size_t batch = 64;
    parallel_for((count + batch - 1) / batch, [&](std::size_t number) {
      Cursor cursor(root_);
      for (std::size_t i = number * batch; i < std::min(count, (number + 1) * batch); ++i) body(cursor, i);
    });
  }

  std::span<const Layer> layers_;
  const Extraction& where_;
  Fd root_;
  std::vector<std::vector<State>> states_;
  std::atomic<std::uint64_t> growth_ = 0;
  Extracted result_;
};

}  // namespace

Extracted extract(std::span<const Layer> layers, const Extraction& where) { return Extractor(layers, where).run(); }

}  // namespace envship::bundle
