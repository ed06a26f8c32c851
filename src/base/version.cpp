#include "base/version.hpp"

#include <charconv>

#include "base/text.hpp"

namespace envship {

Version::Version(std::string_view text) {
  while (count_ < parts_.size()) {
    const auto [end, error] = std::from_chars(text.begin(), text.end(), parts_[count_]);
    if (error != std::errc()) break;
    ++count_;
    if (end == text.end() || *end != '.') break;
    text = {end + 1, text.end()};
  }
}

std::string Version::str() const {
  Strings numbers;
  for (const int part : parts_ | std::views::take(count_)) numbers.push_back(std::to_string(part));
  return join(numbers, ".");
}

bool Version::starts_with(const Version& other, std::size_t count) const {
  return std::ranges::equal(parts_ | std::views::take(count), other.parts_ | std::views::take(count));
}

bool Version::satisfies(std::string_view specifiers) const {
  return std::ranges::all_of(split(specifiers, ","), [&](std::string_view clause) {
    const std::size_t digit = std::min(clause.find_first_of("0123456789"), clause.size());
    const std::string_view relation = trim(clause.substr(0, digit));
    const Version bound(clause.substr(digit));
    const bool equal = clause.ends_with('*') ? starts_with(bound, bound.count_) : *this == bound;
    if (bound.empty()) return true;
    if (relation == ">=") return *this >= bound;
    if (relation == "<=") return *this <= bound;
    if (relation == ">") return *this > bound;
    if (relation == "<") return *this < bound;
    if (relation == "~=") return *this >= bound && starts_with(bound, bound.count_ - 1);
    return relation == "!=" ? !equal : equal;
  });
}

}  // namespace envship
