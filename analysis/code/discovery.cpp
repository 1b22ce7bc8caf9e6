// walk_code(): which addresses are functions, from the surest evidence to the least.

#include "analysis/code/walk.hpp"
#include "isa/architecture.hpp"
#include "support/text.hpp"

namespace isakit {
namespace {

/// A set of addresses of code, with a bit for each.
class CodeAddresses {
 public:
  explicit CodeAddresses(const Image& image) : image_(image), bits_(image.regions.size()) {}

  /// Returns whether it is new. Other addresses are never kept.
  bool insert(std::uint64_t address) {
    if (!enter(address)) return false;
    std::vector<bool>& bits = bits_[region_ - image_.regions.data()];
    bits.resize(region_->bytes.size());
    const bool is_new = !bits[address - region_->address];
    bits[address - region_->address] = true;
    return is_new;
  }

  bool has(std::uint64_t address) {
    if (!enter(address)) return false;
    const std::vector<bool>& bits = bits_[region_ - image_.regions.data()];
    return !bits.empty() && bits[address - region_->address];
  }

 private:
  bool enter(std::uint64_t address) {
    if (region_ == nullptr || address - region_->address >= region_->bytes.size())
      region_ = image_.is_code(address) ? image_.region_at(address) : nullptr;
    return region_ != nullptr;
  }

  const Image& image_;
  const Region* region_ = nullptr;
  std::vector<std::vector<bool>> bits_;  ///< by region
};

class Discovery {
 public:
  Discovery(const Image& image, const std::function<void(const Body&)>& visit)
      : image_(image),
        visit_(visit),
        walker_(image),
        visited_(image),
        rejected_(image),
        decoded_(image) {}

  void run() {
    for (const Extent& function : image_.functions) visit(function.address);
    visit_called();
    for (const Region& region : image_.regions) {
      if (region.role) sweep(region);
    }

    for (const Pointer& pointer : image_.pointers) note(pointer.target, pointed_to_);
    while (!pointed_to_.empty()) {
      const std::uint64_t address = pointed_to_.back();
      pointed_to_.pop_back();
      if (visited_.has(address) || !rejected_.insert(address)) continue;
      if (is_decoded(address) || !walker_.looks_like_code(address)) continue;
      called_.push_back(address);
      visit_called();
    }
  }

 private:
  void note(std::uint64_t address, std::vector<std::uint64_t>& list) {
    if (!image_.is_code(address)) return;
    const Extent* declared = image_.function_at(address);
    if (declared == nullptr || declared->address != address) list.push_back(address);
  }

  void visit(std::uint64_t address) {
    const Body& body = walker_.body_at(address);
    const Extent* declared = image_.function_at(address);
    const bool is_sized = declared != nullptr && declared->size != 0;
    for (const Step& step : body.steps) {
      if (step.callee != 0) note(step.callee, called_);
      if (step.access == Access::address) note(step.target, pointed_to_);
      if (image_.fixed_addresses && step.is(Instruction::moves_constant)) {
        note(static_cast<std::uint64_t>(step.immediate), pointed_to_);
      }
      if (!is_sized) decoded_.insert(step.address);
    }
    visit_(body);
  }

  /// A pointer into the middle of a function is a label, such as a switch's case.
  bool is_decoded(std::uint64_t address) { return image_.fixed_addresses && decoded_.has(address); }

  void visit_called() {
    while (!called_.empty()) {
      const std::uint64_t address = called_.back();
      called_.pop_back();
      if (visited_.insert(address)) visit(address);
    }
  }

  /// isakit's own sections hold nothing but compiled code, and a proof must cover all of it.
  void sweep(const Region& region) {
    const std::string linker_fill(architecture(image_.arch).instruction_alignment, '\0');
    for (std::uint64_t at = 0; region.code && at < region.bytes.size();) {
      const std::uint64_t address = region.address + at;
      const Extent* declared = image_.function_at(address);
      if (declared != nullptr && declared->size != 0) {
        at = declared->address + declared->size - region.address;
        continue;
      }
      const std::string_view bytes = region.bytes.substr(at);
      const bool is_known = decoded_.has(address);
      if (!is_known && starts_with(bytes, linker_fill)) {
        at += linker_fill.size();
        continue;
      }
      const Instruction instruction = decode_instruction(image_.arch, bytes, address);
      if (!is_known && !instruction.is(Instruction::padding)) {
        called_.push_back(address);
        visit_called();
      }
      at += instruction.length;
    }
  }

  const Image& image_;
  const std::function<void(const Body&)>& visit_;
  Walker walker_;

  std::vector<std::uint64_t> called_, pointed_to_;
  CodeAddresses visited_, rejected_;
  CodeAddresses decoded_;  ///< instructions of functions of unknown size
};

}  // namespace

void walk_code(const Image& image, const std::function<void(const Body&)>& visit) {
  Discovery(image, visit).run();
}

}  // namespace isakit
