/* load LIBRARY FUNCTION: loads a DLL, and calls a function that returns text or null. */
#include <stdio.h>
#include <windows.h>

int main(int count, char** arguments) {
  const HMODULE library = count == 3 ? LoadLibraryA(arguments[1]) : NULL;
  if (!library) return 2;
  puts("loaded");
  const char* const text = ((const char* (*)(void))GetProcAddress(library, arguments[2]))();
  puts(text ? text : "null");
  return 0;
}
