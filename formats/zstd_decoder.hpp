// zstd's decoder, made safe for every CPU. Shared by the launcher and the tools.
#pragma once

#include <isakit/detail/features.h>
#include <zstd.h>

#include <cstdint>

namespace isakit::packed {

/// As ZSTD_createDCtx(). `cpu` is what this CPU reports.
inline ZSTD_DCtx* create_decoder([[maybe_unused]] isakit_features cpu) {
  ZSTD_DCtx* const context = ZSTD_createDCtx();
#ifdef __x86_64__
  // zstd takes BMI2 to imply LZCNT, and decodes wrongly in a VM that masks only the latter. It has
  // no switch for that code, but the flag is the only lasting 1 in a new context. Should that
  // change, the frames' checksums still stop a wrong result.
  constexpr isakit_features bmi2 = ISAKIT_BIT(isakit_x86_bmi2);
  if (context != nullptr && (cpu & (bmi2 | ISAKIT_BIT(isakit_x86_lzcnt))) == bmi2) {
    using Word [[gnu::may_alias]] = std::uint32_t;
    Word* const words = reinterpret_cast<Word*>(context);
    for (std::size_t at = ZSTD_sizeof_DCtx(context) / sizeof(Word); at-- > 0;) {
      if (words[at] == 1) words[at] = 0;
    }
  }
#endif
  return context;
}

}  // namespace isakit::packed
