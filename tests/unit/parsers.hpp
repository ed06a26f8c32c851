#pragma once

#include "base/hash.hpp"
#include "base/secrets.hpp"
#include "bundle/manifest.hpp"
#include "bundle/seal.hpp"
#include "environment/elf.hpp"
#include "installed/records.hpp"
#include "spark/submission.hpp"

namespace envship::test {

/// Gives the bytes to each parser that envship has written itself. Returns how many took them. Anything but a
/// result or an Error is a fault.
inline int parse_everything(std::string_view bytes) {
  static const TempFolder folder(fs::exists("/dev/shm") ? "/dev/shm" : fs::temp_directory_path());
  const fs::path file = folder.path() / "lib/a.dist-info/RECORD";
  make_folders(file.parent_path());
  write_file(file, bytes);
  write_file(file.parent_path() / "METADATA", bytes);
  int taken = 0;
  const auto attempt = [&](const auto& parse) {
    try {
      std::ignore = parse();
      ++taken;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a refusal is a right answer
    }
  };
  // With the right checksum in front, or nothing would get past it.
  attempt(
      [&] { return bundle::parse_manifest(std::format(R"({{"id": "{}",{})", sha256_hex(bytes), bytes), "fuzzed"); });
  attempt([&] { return bundle::decode_index(bytes); });
  attempt([&] { return bundle::read_seal(Fd(file)); });
  attempt([&] { return read_elf(Fd(file)); });
  attempt([&] { return installed::read_wheel_record(folder.path(), "lib/a.dist-info"); });
  attempt([&] { return installed::read_conda_record(file); });
  attempt([&] { return spark::parse_properties(bytes); });
  attempt([&] { return without_credentials(bytes); });
  return taken;
}

}  // namespace envship::test
