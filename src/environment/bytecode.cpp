#include "environment/bytecode.hpp"

#include <openssl/core_names.h>
#include <openssl/evp.h>

#include <cstring>

#include "base/hash.hpp"
#include "base/parallel.hpp"
#include "base/process.hpp"
#include "cache/cached_folder.hpp"

namespace envship {
namespace {

constexpr std::string_view compiler =
#include "environment/compile.py.inc"
    ;

constexpr std::string_view bytecode_folder = "__pycache__/";
constexpr std::size_t header_size = 16;
constexpr std::uint32_t hash_based = 1;
constexpr std::uint32_t check_source = 2;
/// About a quarter of a second's work, against 10 ms to start an interpreter.
constexpr std::uint64_t batch_size = 1 << 20;

std::string bytecode_suffix(const Interpreter& python) {
  return std::format(".cpython-{}{}.pyc", python.version[0], python.version[1]);
}

std::uint32_t word_at(std::string_view bytes, std::size_t offset) {
  std::uint32_t word = 0;
  std::memcpy(&word, bytes.substr(offset, sizeof word).data(), sizeof word);
  return word;
}

std::string word(std::uint32_t value) { return {reinterpret_cast<const char*>(&value), sizeof value}; }

/// importlib's source_hash: SipHash keyed with the bytecode's magic number.
std::string source_hash(std::string_view magic, std::string_view source, const Version& python) {
  static EVP_MAC* const siphash = EVP_MAC_fetch(nullptr, "SIPHASH", nullptr);
  const std::unique_ptr<EVP_MAC_CTX, decltype(&EVP_MAC_CTX_free)> context(EVP_MAC_CTX_new(siphash), EVP_MAC_CTX_free);
  std::size_t size = 8;
  unsigned rounds = python >= Version(3, 11) ? 1 : 2;
  unsigned final_rounds = rounds + 2;
  const std::array settings{OSSL_PARAM_construct_size_t(OSSL_MAC_PARAM_SIZE, &size),
                            OSSL_PARAM_construct_uint(OSSL_MAC_PARAM_C_ROUNDS, &rounds),
                            OSSL_PARAM_construct_uint(OSSL_MAC_PARAM_D_ROUNDS, &final_rounds),
                            OSSL_PARAM_construct_end()};
  std::array<unsigned char, 16> key{};
  std::ranges::copy(magic, key.begin());
  std::string hash(size, '\0');
  EVP_MAC_init(context.get(), key.data(), key.size(), settings.data());
  EVP_MAC_update(context.get(), reinterpret_cast<const unsigned char*>(source.data()), source.size());
  EVP_MAC_final(context.get(), reinterpret_cast<unsigned char*>(hash.data()), &size, hash.size());
  return hash;
}

std::vector<Item> compile_batch(std::span<const Item* const> modules, const Interpreter& python) {
  Key key;
  key.add("bytecode").add(python.version.str()).add(python.library);
  for (const Item* module : modules)
    key.add(module->entry.path).add(module->source.empty() ? module->content() : module->hash);
  const fs::path file = cache::item_for(key.hex(), key.hex() + ".bytecode", [&](const fs::path& made) {
    cache::verify_folder_of(python.host);
    // A fixed hash seed fixes the order of set constants, and so the bytes.
    Command command{.arguments = {python.host, "-S", "-s", "-B", "-Wignore", "-c", std::string(compiler)},
                    .variables = {{"PYTHONHASHSEED", "0"}, {"LD_LIBRARY_PATH", variable("LD_LIBRARY_PATH")}},
                    .inherit_variables = false,
                    .folder = "/"};
    for (const Item* module : modules) {
      command.input +=
          word(module->entry.path.size()) + module->entry.path + word(module->entry.size) + module->content();
    }
    write_file(made, run_or_throw(command, "compile bytecode"));
  });

  const Fd compiled(file);
  std::vector<Item> items;
  std::uint64_t offset = 0;
  for (const Item* module : modules) {
    const std::uint32_t size = word_at(compiled.read(offset, 4), 0);
    offset += 4 + size;
    if (size == 0) continue;
    items.push_back({.entry = {.path = bytecode_path(module->entry.path, python), .size = size},
                     .source = file,
                     .source_offset = offset - size,
                     .hash = key.hex()});
  }
  return items;
}

}  // namespace

std::string bytecode_path(std::string_view module, const Interpreter& python) {
  const std::size_t name = module.rfind('/') + 1;
  return std::format("{}{}{}{}", module.substr(0, name), bytecode_folder, module.substr(name, module.size() - name - 3),
                     bytecode_suffix(python));
}

std::optional<std::string> module_of(std::string_view bytecode, const Interpreter& python) {
  if (!bytecode.ends_with(".pyc")) return std::nullopt;
  const auto [folder, name] = cut(bytecode, bytecode_folder);
  const std::string suffix = bytecode_suffix(python);
  if (!name.ends_with(suffix)) return std::nullopt;
  return folder + name.substr(0, name.size() - suffix.size()) + ".py";
}

std::optional<Item> reuse_bytecode(const File& module, std::string_view source, std::int64_t source_time,
                                   const Interpreter& python) {
  const Fd file = module.has_bytecode ? Fd::try_open(bytecode_path(module.source, python)) : Fd();
  if (!file) return std::nullopt;
  const struct stat status = file.status();
  const std::string bytes = file.read(0, status.st_size);
  if (bytes.size() <= header_size) return std::nullopt;
  const std::string magic = bytes.substr(0, 4);
  const std::string hash = source_hash(magic, source, python.version);
  // An edit can keep the time, so the source must be as installed. An edit that was undone leaves its bytecode behind,
  // so that must have the source's time, or be as installed too.
  const auto is_as_installed = [&] {
    return word_at(bytes, 12) == source.size() && sha256_hex(source) == module.recorded_sha256 &&
           (word_at(bytes, 8) == source_time / 1'000'000'000 || sha256_hex(bytes) == module.bytecode_sha256);
  };
  const bool belongs = (word_at(bytes, 4) & hash_based) != 0 ? bytes.substr(8, 8) == hash : is_as_installed();
  if (!belongs) return std::nullopt;
  return Item{.entry = {.path = bytecode_path(module.path, python), .size = bytes.size()},
              .source = file.path(),
              .source_time = modification_time(status),
              .patches = {{4, word(hash_based | check_source) + hash}},
              .hash = fast_hash(bytes)};
}

std::vector<Item> compile_modules(std::span<const Item* const> modules, const Interpreter& python) {
  // The batches depend on the package alone, because marshal's output depends on what a process compiled before.
  std::vector<std::span<const Item* const>> batches;
  for (std::size_t begin = 0, end = 0; begin < modules.size(); begin = end) {
    for (std::uint64_t size = 0; end < modules.size() && size < batch_size; ++end) size += modules[end]->entry.size;
    batches.push_back(modules.subspan(begin, end - begin));
  }
  return parallel_map(batches, [&](auto batch) { return compile_batch(batch, python); }) | std::views::join |
         std::ranges::to<std::vector>();
}

void skip_source_check(Item& bytecode) { bytecode.patches.push_back({4, word(hash_based)}); }

}  // namespace envship
