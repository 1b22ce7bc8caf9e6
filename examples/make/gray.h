#pragma once

#include <stddef.h>
#include <stdint.h>

void to_gray(const uint8_t* restrict rgb, uint8_t* restrict gray, size_t pixels);
