// Each parser that envship has written itself, as a function of bytes, for the tests and the fuzzer.
#pragma once

#include "base/hash.hpp"
#include "base/secrets.hpp"
#include "bundle/manifest.hpp"
#include "bundle/seal.hpp"
#include "environment/elf.hpp"
#include "installed/records.hpp"
#include "spark/properties.hpp"

namespace envship::test {

/// For parsers that read a file. It is kept in memory where that can be done, since the fuzzer writes it at each turn.
inline fs::path file_holding(std::string_view bytes, const fs::path& name = "input") {
  static const TempFolder folder(fs::exists("/dev/shm") ? "/dev/shm" : fs::temp_directory_path());
  const fs::path file = folder.path() / name;
  make_folders(file.parent_path());
  write_file(file, bytes);
  return file;
}

/// A manifest's text from its body. Without the right checksum in front, nothing would reach the rest of the parser.
inline std::string with_checksum(std::string_view body) {
  return std::format(R"({{"id": "{}",{})", sha256_hex(body), body);
}

inline bundle::Manifest as_manifest(std::string_view body) {
  return bundle::parse_manifest(with_checksum(body), "fuzzed");
}

inline std::optional<bundle::Seal> as_seal(std::string_view bytes) {
  return bundle::read_seal(Fd(file_holding(bytes)));
}

inline std::optional<Elf> as_elf(std::string_view bytes) { return read_elf(Fd(file_holding(bytes))); }

inline auto as_conda_record(std::string_view bytes) { return installed::read_conda_record(file_holding(bytes)); }

/// The bytes serve as both RECORD and METADATA, since each reader passes over the other's lines.
inline auto as_wheel_record(std::string_view bytes) {
  file_holding(bytes, "lib/stem-2.dist-info/METADATA");
  const fs::path record = file_holding(bytes, "lib/stem-2.dist-info/RECORD");
  return installed::read_wheel_record(record.parent_path(), "lib/stem-2.dist-info");
}

/// Whether the parser throws an Error. Any other exception is a fault, and passes through.
bool refuses(const auto& parse, std::string_view bytes) {
  try {
    std::ignore = parse(bytes);
    return false;
  } catch (const Error&) {
    return true;
  }
}

/// Gives the bytes to every parser. Each may take or refuse them, and anything else is a fault.
inline void parse_everything(std::string_view bytes) {
  refuses(as_manifest, bytes);
  refuses(bundle::decode_index, bytes);
  refuses(as_seal, bytes);
  refuses(as_elf, bytes);
  refuses(as_wheel_record, bytes);
  refuses(as_conda_record, bytes);
  refuses(spark::parse_properties, bytes);
  refuses(without_credentials, bytes);
}

}  // namespace envship::test
