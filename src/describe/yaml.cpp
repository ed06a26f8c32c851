#include "describe/yaml.hpp"

#include <yaml-cpp/yaml.h>

namespace envship::describe {
namespace {

/// Anchors can make a short file stand for an endless tree.
struct Allowance {
  std::size_t values = 5'000'000;
  int depth = 64;
};

Json from_yaml(const YAML::Node& node, Allowance& left) {
  if (left.values-- == 0 || left.depth == 0)
    throw YAML::Exception(node.Mark(), "it has too many values, or nests too deeply");
  if (node.IsScalar()) return node.Scalar();
  Json value;
  if (node.IsSequence()) value = Json::array();
  --left.depth;
  for (const auto& entry : node) {
    if (node.IsMap()) {
      value[entry.first.Scalar()] = from_yaml(entry.second, left);
    } else {
      value.push_back(from_yaml(entry, left));
    }
  }
  ++left.depth;
  return value;
}

}  // namespace

Json parse_yaml(const std::string& text, const fs::path& origin) {
  try {
    Allowance left;
    return from_yaml(YAML::Load(text), left);
  } catch (const YAML::Exception& error) {
    throw Error("{}:{}: {}", origin, error.mark.line + 1, error.msg).hint("correct the YAML on that line");
  }
}

}  // namespace envship::describe
