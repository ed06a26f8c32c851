#pragma once

#include <gtest/gtest.h>

#include <map>
#include <random>

#include "base/text.hpp"
#include "base/walk.hpp"
#include "bundle/layer.hpp"

namespace envship::test {

inline TempFolder scratch() { return TempFolder(fs::temp_directory_path()); }

struct Node {
  bundle::Kind kind = bundle::Kind::file;
  std::string content;  ///< Or a link's target.
  bool operator==(const Node&) const = default;
};

using Tree = std::map<std::string, Node>;

/// Names and sizes lean towards the edges: tar's 100 bytes, its 512-byte block, and a chunk.
inline Tree random_tree(unsigned seed, const std::string& top) {
  std::mt19937 random(seed);
  const auto pick = [&](const auto& choices) { return choices[random() % choices.size()]; };
  const Strings folders{"", "a/", "a/b c/", "ü/", std::string(90, 'x') + "/", std::string(200, 'y') + "/z/"};
  const std::array<std::uint64_t, 8> small{0, 1, 511, 512, 513, 4000, 70'000, 300'000};
  const std::array<std::uint64_t, 5> large{0, 0, 0, 1, 2};
  Tree tree;
  for (int count = 1 + static_cast<int>(random() % 25); count > 0; --count) {
    const std::string path = std::format("{}/{}{}{}", top, pick(folders), std::string(random() % 12, 'n'), count);
    Node& node = tree[path] = {.kind = static_cast<bundle::Kind>(random() % 7 % 4)};
    if (node.kind == bundle::Kind::link) node.content = "../" + std::string(1 + (random() % 150), 't');
    if (node.kind != bundle::Kind::file && node.kind != bundle::Kind::executable) continue;
    const std::uint64_t chunks = count % 8 == 1 ? pick(large) : 0;
    node.content.resize((chunks * (bundle::chunk_size - (random() % 3 * 256))) + pick(small), static_cast<char>(count));
    for (std::size_t i = 0; i < node.content.size(); i += 1 + (random() % 500))
      node.content[i] = static_cast<char>(random());
  }
  return tree;
}

inline bundle::Entry entry_for(const std::string& path, const Node& node) {
  if (node.kind == bundle::Kind::link) return {.path = path, .kind = node.kind, .target = node.content};
  return {.path = path, .kind = node.kind, .size = node.content.size()};
}

inline bundle::LayerRef write_layer(const fs::path& file, const Tree& tree) {
  std::vector<bundle::Entry> entries;
  for (const auto& [path, node] : tree) entries.push_back(entry_for(path, node));
  return bundle::write_layer(Fd::create(file), entries,
                             [&](std::size_t i, std::uint64_t offset, std::span<char> buffer) {
                               tree.at(entries[i].path).content.copy(buffer.data(), buffer.size(), offset);
                             });
}

inline Tree read_tree(const fs::path& root) {
  Tree tree;
  for (const Found& found : walk(root)) {
    if (S_ISDIR(found.mode)) tree[found.path] = {bundle::Kind::folder};
    if (S_ISLNK(found.mode)) tree[found.path] = {bundle::Kind::link, fs::read_symlink(root / found.path)};
    if (S_ISREG(found.mode))
      tree[found.path] = {(found.mode & S_IXUSR) != 0 ? bundle::Kind::executable : bundle::Kind::file,
                          read_file(root / found.path)};
  }
  return tree;
}

/// The error's message, or nothing if there was none.
std::string failure_of(const auto& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "";
}

}  // namespace envship::test
