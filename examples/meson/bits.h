#pragma once

#include <stddef.h>
#include <stdint.h>

size_t count_bits(const uint64_t* words, size_t count);

/* The ISA that the library runs on this CPU. */
const char* bits_isa(void);
