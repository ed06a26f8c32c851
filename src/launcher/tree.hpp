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

  /// The folder name of a tree that holds these layers. There are several where a running job has written into one.
  [[nodiscard]] static std::string name_for(std::span<const bundle::LayerRef> layers, int copy);
  [[nodiscard]] static bool is_name(std::string_view name);

  [[nodiscard]] const fs::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;

  // `job` names a Spark job's processes on this node. It is empty outside Spark.
  /// Whether the job has started here before. It then stays here, with whatever it has written.
  [[nodiscard]] bool has_served(const std::string& job) const;
  void serve(const std::string& job) const;
  /// False where the tree is missing or has been changed, or where a crash may have lost the content of its files.
  [[nodiscard]] bool is_intact(const std::string& job) const;

  /// Extracts the layers, and replaces whatever was at this path. No file is shared with another tree, since a write
  /// to one would reach them all.
  void build(std::span<const bundle::Layer> layers, bool read_only, Bytecode bytecode) const;
  void remove() const;

 private:
  fs::path path_;
};

}  // namespace envship::launcher
