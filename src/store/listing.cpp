#include "store/listing.hpp"

#include "base/parallel.hpp"
#include "base/report.hpp"

namespace envship::store {

std::optional<bundle::Manifest> parse_or_warn(Store& store, const Object& manifest, const std::string& text) {
  try {
    return bundle::parse_manifest(text, store.uri() + "/" + manifest.name);
  } catch (const Error& error) {
    report::warn(std::format("{}\nif it is damaged, delete it, and publish that environment again", error.what()));
    return std::nullopt;
  }
}

std::map<std::string, Time> last_uses(Store& store) {
  std::map<std::string, Time> uses;
  for (const Object& lease : list_own(store, "leases"))
    uses[id_in(lease)] = std::max(uses[id_in(lease)], lease.modified);
  return uses;
}

std::vector<Listed> list_environments(Store& store) {
  const auto manifests = list_own(store, "envs");
  std::map<std::string, Time> uses = last_uses(store);
  std::map<std::string, Listed> by_id;
  for (const Object& manifest : manifests)
    by_id[id_in(manifest)].last_used = std::max(manifest.modified, uses[id_in(manifest)]);
  for (const Object& pin : list_own(store, "pins")) by_id[id_in(pin)].pins.push_back(pin_name_in(pin));
  concurrent_for(manifests.size(), 8, [&](std::size_t i) {
    const auto text = get_text(store, manifests[i].name);
    auto manifest = text ? parse_or_warn(store, manifests[i], *text) : std::nullopt;
    if (!manifest) return;
    Listed& one = by_id.at(id_in(manifests[i]));
    one.uri = store.uri() + "/" + manifests[i].name;
    one.manifest = *std::move(manifest);
  });
  auto listed = by_id | std::views::values | std::views::as_rvalue | std::ranges::to<std::vector>();
  std::erase_if(listed, [](const Listed& one) { return one.uri.empty(); });
  std::ranges::stable_sort(listed, std::greater(), &Listed::last_used);
  return listed;
}

void remove_pin(Store& store, const std::string& name) {
  const auto pins = list_own(store, "pins");
  const auto pin = std::ranges::find(pins, name, pin_name_in);
  if (pin == pins.end()) throw Error("{} has no pin `{}`", store.uri(), name).hint("`envship store ls` shows its pins");
  store.remove(pin->name);
}

}  // namespace envship::store
