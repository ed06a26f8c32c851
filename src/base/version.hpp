#pragma once

#include <array>
#include <compare>
#include <string>
#include <string_view>

namespace envship {

/// The leading dotted numbers of a version: "3.5.1-amzn-0" is 3.5.1.
class Version {
 public:
  constexpr Version() = default;
  constexpr Version(int first, int second) : parts_{first, second}, count_(2) {}
  explicit Version(std::string_view text);

  /// The first two numbers.
  [[nodiscard]] Version series() const { return {parts_[0], parts_[1]}; }
  [[nodiscard]] int operator[](std::size_t index) const { return parts_.at(index); }
  [[nodiscard]] bool empty() const { return count_ == 0; }
  [[nodiscard]] std::string str() const;

  /// Tests a list such as ">=3.9,<3.13". Knows ==, !=, <, <=, >, >=, ~= and a trailing ".*".
  [[nodiscard]] bool satisfies(std::string_view specifiers) const;

  friend auto operator<=>(const Version& left, const Version& right) { return left.parts_ <=> right.parts_; }
  friend bool operator==(const Version& left, const Version& right) { return left.parts_ == right.parts_; }

 private:
  [[nodiscard]] bool starts_with(const Version& other, std::size_t count) const;

  std::array<int, 6> parts_{};
  std::size_t count_ = 0;
};

}  // namespace envship
