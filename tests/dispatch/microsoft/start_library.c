/* The run time's entry point for a DLL. */
int run_initialisers(void), DllMain(void*, unsigned, void*);
void run_finalisers(void);

int no_dll_main(void) { return 1; }
#pragma comment(linker, "/alternatename:DllMain=no_dll_main")

int _DllMainCRTStartup(void* image, unsigned reason, void* reserved) {
  const unsigned process_detach = 0, process_attach = 1;
  if (reason == process_attach && !run_initialisers()) return 0;
  const int result = DllMain(image, reason, reserved);
  if (reason == process_detach) run_finalisers();
  return result;
}
