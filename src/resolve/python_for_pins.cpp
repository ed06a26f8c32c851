#include "resolve/python_for_pins.hpp"

#include "base/hash.hpp"
#include "base/report.hpp"
#include "cache/cache.hpp"
#include "environment/from_cluster.hpp"
#include "resolve/micromamba.hpp"
#include "resolve/uv.hpp"

namespace envship::resolve {
namespace {

struct Narrowing {
  Pythons candidates;
  std::string cause;  ///< The last package that changed the first of them.

  void keep(const std::string& package, const std::function<bool(const Version&)>& has_wheel) {
    Pythons kept;
    std::ranges::copy_if(candidates, std::back_inserter(kept), has_wheel);
    if (kept.empty()) return;
    if (kept.front() != candidates.front()) cause = package;
    candidates = kept;
  }
};
ENVSHIP_JSON(Narrowing, candidates, cause)

/// The lines that hold a package of the index back from its newest release.
Strings capped_lines(const Order& order) {
  Strings lines = order.description.requirements.asked();
  std::erase_if(lines, [&](const std::string& line) {
    const std::string target = cut(line, ";").first;
    return target.contains('/') || !contains_any(target, {"==", "~=", "<"}) || comes_from_cluster(name_in(line)) ||
           std::ranges::contains(order.request.without, name_in(line));
  });
  return lines;
}

Narrowing ask_index(Narrowing narrowing, Strings lines, const Uv& uv) {
  while (!lines.empty()) {
    const auto lacking = uv.lacks_wheel(lines, narrowing.candidates.front());
    if (!lacking) break;
    narrowing.keep(*lacking, [&](const Version& python) { return !uv.lacks_wheel({*lacking}, python); });
    std::erase(lines, *lacking);
  }
  return narrowing;
}

}  // namespace

Version with_wheels_for_pins(Pythons candidates, const Order& order) {
  const Version favourite = candidates.front();
  Narrowing narrowing{std::move(candidates)};
  for (const auto& [name, newest] : order.description.newest_pythons) {
    if (!newest.empty()) narrowing.keep("the locked " + name, [&](const Version& python) { return python <= newest; });
  }
  if (const Strings lines = capped_lines(order); !lines.empty() && order.description.newest_pythons.empty()) {
    const Uv uv(order.description.requirements, {.host = host_interpreter(favourite)}, order.request);
    const std::string key = key_of("python for pins", lines, to_text(narrowing), uv.places_key());
    if (order.request.upgrade) cache::forget(key);
    narrowing = cache::memo(key, [&] { return ask_index(narrowing, lines, uv); });
  }
  const Version& chosen = narrowing.candidates.front();
  if (chosen != favourite)
    report::note(
        std::format("Choosing Python {}, as {} has no wheel for {}", chosen.str(), narrowing.cause, favourite.str()));
  return chosen;
}

}  // namespace envship::resolve
