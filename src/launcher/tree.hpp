#pragma once

#include <span>

#include "bundle/layer.hpp"

namespace envship::launcher {

/// A project comes without bytecode, so that an edit need not wait for a compiler. Its first task on a node makes it.
enum class Bytecode : std::uint8_t { shipped, made_here };

/// One extracted set of layers in a node's cache. It appears by rename, so a tree that exists was once whole.
class Tree {
 public:
  explicit Tree(fs::path path) : path_(std::move(path)) {}

  /// The folder name of the tree that holds these layers.
  [[nodiscard]] static std::string name_for(std::span<const bundle::LayerRef> layers);

  [[nodiscard]] const fs::path& path() const { return path_; }
  /// False where the tree is missing, files have been removed from it, or a crash may have lost their content.
  [[nodiscard]] bool is_intact() const;
  [[nodiscard]] std::uint64_t size() const;

  /// Extracts the layers, linking what `others` already hold, and replaces whatever was at this path.
  void build(std::span<const bundle::Layer> layers, std::span<const Tree> others, bool read_only,
             Bytecode bytecode) const;

 private:
  [[nodiscard]] bool can_lend(const bundle::LayerRef& layer) const;

  fs::path path_;
};

}  // namespace envship::launcher
