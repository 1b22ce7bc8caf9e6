#include "analysis/code/host_entries.hpp"

#include <algorithm>
#include <cctype>

#include "analysis/code/walk.hpp"
#include "formats/bytes.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> starts) {
  return std::any_of(starts.begin(), starts.end(),
                     [&](std::string_view start) { return starts_with(name, start); });
}

class TableReader {
 public:
  explicit TableReader(const Image& image) : image_(image) {}

  std::vector<Entry> read() && {
    bool is_python = false, is_java = false;
    for (const Entry& entry : image_.entries) {
      if (entry.entrance != Entrance::exported) continue;
      is_python |= is_python_entry(entry.name);
      is_java |= starts_with_any(entry.name, {"JNI_OnLoad", "Java_"});
      if (starts_with(entry.name, "Java_")) add(entry.address, Entrance::method, entry.name);
      if (is_host_entry(entry.name)) add(entry.address, Entrance::initialiser, entry.name);
      if (starts_with(entry.name, "PyModExport")) add_exported_slots(entry.address);
    }
    const bool registers_module =
        imports("napi_module_register") || imports("node_module_register");
    const bool defines_properties =
        imports("napi_define_properties") || imports("napi_define_class");
    if (!is_python && !is_java && !registers_module && !defines_properties) return found_;
    for (const Pointer& pointer : image_.pointers) {
      // Each of these records has a name.
      const std::string_view name = text_at(pointer.target, "_.$");
      if (name.empty()) continue;
      if (is_python) read_python_record(pointer.slot, name);
      if (is_java && !text_at(image_.pointer_at(pointer.slot + 8), "_/$;[()").empty() &&
          image_.bytes_at(image_.pointer_at(pointer.slot + 8))[0] == '(')
        add_slot(pointer.slot + 16, Entrance::method, name);  // JNINativeMethod
      if (registers_module) read_node_module(pointer.slot);
      if (defines_properties) read_node_property(pointer.slot, name);
    }
    return found_;
  }

 private:
  static constexpr std::uint64_t no_number = ~std::uint64_t{0};

  bool imports(std::string_view name) const {
    return std::any_of(image_.imports.begin(), image_.imports.end(),
                       [&](const Import& import) { return import.name == name; });
  }

  std::string_view text_at(std::uint64_t address, std::string_view punctuation) const {
    constexpr std::size_t longest = 400;
    const std::string_view bytes = image_.bytes_at(address).substr(0, longest);
    const auto end = std::find_if(bytes.begin(), bytes.end(), [&](unsigned char letter) {
      return std::isalnum(letter) == 0 &&
             punctuation.find(static_cast<char>(letter)) == punctuation.npos;
    });
    return end != bytes.end() && *end == '\0' ? bytes.substr(0, end - bytes.begin()) : "";
  }

  std::uint64_t number_at(std::uint64_t slot) const {
    const std::string_view bytes = image_.bytes_at(slot);
    const bool is_number = bytes.size() >= 8 && image_.pointer_at(slot) == 0;
    return is_number ? load<std::uint64_t>(bytes, 0) : no_number;
  }

  bool holds_code(std::uint64_t slot) const { return image_.is_code(image_.pointer_at(slot)); }

  void add(std::uint64_t address, Entrance entrance, std::string_view name = {}) {
    found_.push_back({address, entrance, name});
  }

  void add_slot(std::uint64_t slot, Entrance entrance, std::string_view name = {}) {
    if (!holds_code(slot)) return;
    const std::uint64_t function = image_.pointer_at(slot);
    // A table that leads past the stubs is one variant's own, and only that variant hands it over.
    const std::optional<CodeRole>& role = image_.region_at(function)->role;
    add(function, role && role->kind == CodeRole::variant ? Entrance::method : entrance, name);
  }

  void add_slots(std::uint64_t start, std::uint64_t count) {
    for (std::uint64_t at = 0; start != 0 && at < count; ++at)
      add_slot(start + 8 * at, Entrance::method);
  }

  /// PyModuleDef_Slot and PyType_Slot: a number and a pointer, up to a number of zero.
  void add_numbered_slots(std::uint64_t list, Entrance entrance) {
    constexpr std::uint64_t most_slots = 128;
    std::uint64_t end = list;
    while (end - list < 16 * most_slots && (number_at(end) & 0xFFFF) - 1 < 2 * most_slots)
      end += 16;
    if (list == 0 || number_at(end) != 0) return;
    for (; list != end; list += 16) add_slot(list + 8, entrance);
  }

  /// The function only returns the address of its module's slots.
  void add_exported_slots(std::uint64_t function) {
    Walker walker(image_);
    for (const Step& step : walker.body_at(function).steps) {
      if (step.access == Access::address) add_numbered_slots(step.target, Entrance::method);
      if (step.access == Access::read)
        add_numbered_slots(image_.pointer_at(step.target), Entrance::method);
    }
  }

  /// Whether a PyMethodDef could hold `flags`: exactly one calling convention, and known modifiers.
  static bool are_method_flags(std::uint64_t flags) {
    constexpr std::uint64_t modifiers = 0x10 | 0x20 | 0x40 | 0x200;
    constexpr std::array<std::uint64_t, 6> conventions = {0x1, 0x3, 0x4, 0x8, 0x80, 0x82};
    return std::count(conventions.begin(), conventions.end(), flags & ~modifiers) != 0;
  }

  /// Whether a static object's header starts there: a count of references, and no type yet.
  bool is_object_header(std::uint64_t slot) const {
    return number_at(slot) - 1 < no_number - 1 && number_at(slot + 8) == 0 &&
           number_at(slot + 16) == 0;
  }

  void read_python_record(std::uint64_t slot, std::string_view name) {
    constexpr std::uint64_t least_object = 16, largest_object = 1 << 20;
    const auto is_size = [&](std::uint64_t size) { return size - least_object < largest_object; };
    if (are_method_flags(number_at(slot + 16))) add_slot(slot + 8, Entrance::method, name);
    if (is_object_header(slot - 40))  // PyModuleDef
      add_numbered_slots(image_.pointer_at(slot + 32), Entrance::initialiser);
    if (is_size(number_at(slot + 8) & 0xFFFFFFFF) && contains(name, "."))  // PyType_Spec
      add_numbered_slots(image_.pointer_at(slot + 24), Entrance::method);
    if (!is_object_header(slot - 24) || !is_size(number_at(slot + 8))) return;
    // PyTypeObject, with its tables for numbers, sequences and mappings.
    add_slots(slot + 24, 44);
    add_slots(image_.pointer_at(slot + 72), 36);
    add_slots(image_.pointer_at(slot + 80), 10);
    add_slots(image_.pointer_at(slot + 88), 3);
  }

  /// In napi_module and node_module, the module's name follows a source file's and the functions.
  void read_node_module(std::uint64_t slot) {
    for (const std::uint64_t functions : {1, 2}) {
      const std::uint64_t source = slot - 8 * functions - 8, version = source - 8 * functions;
      if (image_.pointer_at(source) == 0 || holds_code(source) ||
          (number_at(version) & 0xFFFFFFFF) == 0 || number_at(version) == no_number)
        continue;
      for (std::uint64_t at = source + 8; at != slot; at += 8) add_slot(at, Entrance::initialiser);
    }
  }

  /// napi_property_descriptor: the name, no name as a value, and a method or accessors.
  void read_node_property(std::uint64_t slot, std::string_view name) {
    constexpr std::uint64_t attributes = 0x407;
    if (number_at(slot + 8) != 0 || number_at(slot + 40) != 0 ||
        (number_at(slot + 48) & ~attributes) != 0)
      return;
    add_slot(slot + 16, Entrance::method, name);
    add_slots(slot + 24, 2);
  }

  const Image& image_;
  std::vector<Entry> found_;
};

}  // namespace

bool is_python_entry(std::string_view name) {
  return starts_with_any(name, {"PyInit_", "PyInitU_", "PyModExport_", "PyModExportU_"});
}

bool is_host_entry(std::string_view name) {
  return is_python_entry(name) ||
         starts_with_any(name, {"JNI_OnLoad", "napi_register_module_v", "node_register_module_v"});
}

bool takes_callbacks(std::string_view name) {
  return starts_with_any(name, {"napi_create_function", "napi_define_", "napi_create_async_work",
                                "napi_create_threadsafe_function", "_ZN2v816FunctionTemplate3New",
                                "_ZN2v88Function3New"});
}

bool serves_callbacks(std::string_view name) {
  return starts_with_any(name, {"napi_get_cb_info", "PyArg_", "_PyArg_"});
}

void add_host_entries(Image& image) {
  const std::vector<Entry> found = TableReader(image).read();
  image.entries.insert(image.entries.end(), found.begin(), found.end());
}

}  // namespace isakit
