/* As much of the C library's header as the tests use. */
#pragma once

__declspec(dllimport) int* _errno(void);
#define errno (*_errno())
#define EDOM 33
#define ERANGE 34
