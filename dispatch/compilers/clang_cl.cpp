// clang-cl: Clang for Microsoft's ABI, with cl's command line.
#include <algorithm>

#include "dispatch/cli/cl_command.hpp"
#include "dispatch/compilers/compiler.hpp"
#include "dispatch/compilers/llvm_ir.hpp"

namespace isakit {
namespace {

class ClangCl final : public Compiler {
 public:
  using Compiler::Compiler;

  // A source names its precompiled header in an #include or in /FI, so that text is read instead.
  // clang-cl does nothing with /GL or /MP but to warn of them.
  std::vector<Words> for_rewriting(std::vector<Words> options) const override {
    const auto is_dropped = [](const Words& option) {
      return is_cl_option(option, "/Yu") || is_cl_option(option, "/Yc") ||
             is_cl_option(option, "/GL") || is_cl_option(option, "/MP") ||
             (is_cl_option(option, "/Fp") && option.front() != cl_option("/Fp:"));
    };
    options.erase(std::remove_if(options.begin(), options.end(), is_dropped), options.end());
    return options;
  }

  std::string size_flag() const override { return "-Oz"; }

  Words unused_option_flags() const override { return {"-Qunused-arguments"}; }

  Inspection inspect(const InspectionRequest& request) const override {
    return inspect_llvm_ir(request);
  }
};

}  // namespace

std::unique_ptr<Compiler> make_clang_cl(CompilerTarget target, const Cache& cache) {
  // `clang` builds for this ABI too, on Windows or with --target.
  if (target.dialect != &cl_dialect()) return make_clang(std::move(target), cache);
  return std::make_unique<ClangCl>(std::move(target), cache);
}

}  // namespace isakit
