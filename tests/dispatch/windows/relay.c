/* Stands in for a compiler on Windows. It leaves its arguments in the folder %RELAY%, for the test
 * to run the cross compiler on, and waits for the status and the output. */
#include <stdio.h>
#include <wchar.h>
#include <windows.h>

int wmain(int count, wchar_t** arguments) {
  wchar_t draft[MAX_PATH], request[MAX_PATH], reply[MAX_PATH];
  const wchar_t* const folder = _wgetenv(L"RELAY");
  swprintf(draft, MAX_PATH, L"%ls\\draft", folder);
  swprintf(request, MAX_PATH, L"%ls\\request", folder);
  swprintf(reply, MAX_PATH, L"%ls\\reply", folder);

  FILE* file = _wfopen(draft, L"wb");
#ifdef FIRST_WORD /* tells several stand-ins apart */
  fwrite(FIRST_WORD, sizeof FIRST_WORD, 1, file);
#endif
  for (int at = 1; at < count; ++at) {
    fwrite(arguments[at], sizeof(wchar_t), wcslen(arguments[at]) + 1, file);
  }
  fclose(file);
  _wrename(draft, request);

  for (int waits = 0; !(file = _wfopen(reply, L"rb")); ++waits) {
    if (waits == 60000) return 99;
    Sleep(5);
  }
  const int status = fgetc(file);
  for (int letter = 0; (letter = fgetc(file)) != EOF;) putchar(letter);
  fclose(file);
  _wremove(reply);
  return status;
}
