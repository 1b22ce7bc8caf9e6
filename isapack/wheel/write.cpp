#include <sha2.h>

#include <array>

#include "formats/archive/zip_writer.hpp"
#include "isapack/wheel/wheel.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// SHA-256 in URL-safe Base64 without padding, as RECORD has it.
std::string digest_of(std::string_view bytes) {
  constexpr std::string_view alphabet =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
  std::array<std::uint8_t, SHA256_DIGEST_LENGTH + 1> digest{};  // the last letter reads past it
  SHA2_CTX state;
  SHA256Init(&state);
  SHA256Update(&state, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  SHA256Final(digest.data(), &state);
  std::string text;
  for (std::size_t bit = 0; bit < 8 * SHA256_DIGEST_LENGTH; bit += 6) {
    text += alphabet[(digest[bit / 8] << 8 | digest[bit / 8 + 1]) >> (10 - bit % 8) & 63];
  }
  return text;
}

std::string csv_field(const std::string& text) {
  if (text.find_first_of(",\"") == std::string::npos) return text;
  std::string field = "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

}  // namespace

std::string write_wheel(const WheelFiles& files, const std::string& dist_info, std::int64_t date) {
  ZipWriter zip(date);
  std::string record;
  // The metadata goes last, where installers that read a wheel in ranges look for it.
  for (const bool metadata : {false, true}) {
    for (const auto& [name, file] : files) {
      if (starts_with(name, dist_info) != metadata) continue;
      const std::string& bytes = file.contents->bytes;
      zip.add(name, bytes, file.executable);
      record += csv_field(name) + ",sha256=" + digest_of(bytes) + "," +
                std::to_string(bytes.size()) + "\n";
    }
  }
  zip.add(dist_info + "RECORD", record + csv_field(dist_info + "RECORD") + ",,\n", false);
  return std::move(zip).finish();
}

}  // namespace isakit
