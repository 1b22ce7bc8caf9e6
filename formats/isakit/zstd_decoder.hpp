// zstd's decoder, made safe for every CPU. Shared by the launcher and the tools.
#pragma once

#include <isakit/detail/detect.h>
#include <zstd.h>

#include <cstdint>

namespace isakit::packed {

/// As ZSTD_createDCtx(), for the CPU that runs this.
static inline ZSTD_DCtx* create_decoder(isakit_cpu& cpu) {
  ZSTD_DCtx* const context = ZSTD_createDCtx();
  // zstd takes BMI2 to imply LZCNT, and decodes wrongly in a VM that masks only the latter. It has
  // no switch for that code, but the flag is the only lasting 1 in a new context. Should that
  // change, the frames' checksums still stop a wrong result.
  if (context != nullptr && isakit_can_use(&cpu, "bmi2") != 0 &&
      isakit_can_use(&cpu, "lzcnt") == 0) {
    using Word [[gnu::may_alias]] = std::uint32_t;
    Word* const words = reinterpret_cast<Word*>(context);
    for (std::size_t at = ZSTD_sizeof_DCtx(context) / sizeof(Word); at-- > 0;) {
      if (words[at] == 1) words[at] = 0;
    }
  }
  return context;
}

}  // namespace isakit::packed
