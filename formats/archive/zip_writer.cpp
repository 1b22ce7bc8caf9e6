#include "formats/archive/zip_writer.hpp"

#include <zlib.h>

#include <algorithm>
#include <ctime>

#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

// The records are those of PKWARE's APPNOTE.TXT, section 4.3.
constexpr std::uint32_t local_mark = 0x04034b50, central_mark = 0x02014b50, end_mark = 0x06054b50,
                        end64_mark = 0x06064b50, locator64_mark = 0x07064b50;
constexpr std::uint16_t plain_version = 20, zip64_version = 45, made_on_unix = 0x0300,
                        utf8_names = 0x0800, deflated = 8, zip64_field = 1;
constexpr std::uint64_t most16 = 0xffff, most32 = 0xffffffff;

// A field that is too small for its value holds its largest one, and a Zip64 record has the truth.
std::uint16_t u16(std::uint64_t value) {
  return static_cast<std::uint16_t>(std::min(value, most16));
}
std::uint32_t u32(std::uint64_t value) {
  return static_cast<std::uint32_t>(std::min(value, most32));
}

std::uint32_t dos_stamp(std::int64_t time) {
  constexpr std::int64_t year_1980 = 315532800, year_2107 = 4323283200;
  const std::time_t seconds = std::clamp(time, year_1980, year_2107);
  std::tm parts{};
  gmtime_r(&seconds, &parts);
  return static_cast<std::uint32_t>(parts.tm_year - 80) << 25 | (parts.tm_mon + 1) << 21 |
         parts.tm_mday << 16 | parts.tm_hour << 11 | parts.tm_min << 5 | parts.tm_sec / 2;
}

std::string deflate_all(std::string_view contents) {
  constexpr int no_header = -MAX_WBITS, default_memory = 8;
  z_stream stream{};
  if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, no_header, default_memory,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    throw std::bad_alloc();
  }
  std::string stored(deflateBound(&stream, contents.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(contents.data()));
  stream.avail_in = u32(contents.size());
  stream.next_out = reinterpret_cast<Bytef*>(stored.data());
  stream.avail_out = u32(stored.size());
  const int outcome = deflate(&stream, Z_FINISH);
  stored.resize(stream.total_out);
  deflateEnd(&stream);
  if (outcome != Z_STREAM_END) throw std::bad_alloc();
  return stored;
}

}  // namespace

ZipWriter::ZipWriter(std::int64_t time) : stamp_(dos_stamp(time)) {}

void ZipWriter::add(std::string_view name, std::string_view contents, bool executable) {
  if (compressBound(contents.size()) >= most32) {
    throw Error(quoted(name) + " is too large: a file in a merged wheel must be under 4 GB.");
  }
  const std::string stored = deflate_all(contents);
  const std::uint64_t offset = file_.size();
  const std::string far = offset >= most32 ? bytes_of(zip64_field, u16(sizeof offset), offset) : "";
  const std::uint16_t version = far.empty() ? plain_version : zip64_version;
  const auto crc = crc32_z(0, reinterpret_cast<const Bytef*>(contents.data()), contents.size());
  const std::string common = bytes_of(version, utf8_names, deflated, stamp_, u32(crc),
                                      u32(stored.size()), u32(contents.size()), u16(name.size()));
  file_.append(bytes_of(local_mark))
      .append(common)
      .append(bytes_of(u16(0)))
      .append(name)
      .append(stored);

  const std::uint32_t mode = executable ? 0100755 : 0100644;
  directory_ += bytes_of(central_mark, u16(made_on_unix | version)) + common +
                bytes_of(u16(far.size()), u16(0), u16(0), u16(0), mode << 16, u32(offset));
  directory_.append(name).append(far);
  ++count_;
}

std::string ZipWriter::finish() && {
  const std::uint64_t start = file_.size(), size = directory_.size();
  file_ += directory_;
  if (count_ >= most16 || start + size >= most32) {
    constexpr std::uint64_t rest_of_record = 44;
    file_ += bytes_of(end64_mark, rest_of_record, zip64_version, zip64_version, u32(0), u32(0),
                      count_, count_, size, start);
    file_ += bytes_of(locator64_mark, u32(0), start + size, u32(1));
  }
  file_ +=
      bytes_of(end_mark, u16(0), u16(0), u16(count_), u16(count_), u32(size), u32(start), u16(0));
  return std::move(file_);
}

}  // namespace isakit
