#define _GNU_SOURCE

#include "faults.h"

#if defined(__linux__) && (defined(__x86_64__) || defined(__aarch64__))

#include <signal.h>
#include <stddef.h>
#include <stdint.h>
#include <ucontext.h>

/* The linker's names for the start of the library and the end of its code. */
extern const char __ehdr_start[] __attribute__((visibility("hidden")));
extern const char _etext[] __attribute__((visibility("hidden")));

enum { FIRST_PAGE = 4096 };

static struct {
  int number;
  struct sigaction go, host;
} faults[] = {{.number = SIGSEGV}, {.number = SIGBUS}, {.number = SIGFPE}};

#define FAULTS (sizeof faults / sizeof faults[0])

static int is_in_go(const ucontext_t *context) {
#ifdef __x86_64__
  uintptr_t at = (uintptr_t)context->uc_mcontext.gregs[REG_RIP];
#else
  uintptr_t at = (uintptr_t)context->uc_mcontext.pc;
#endif
  return at < FIRST_PAGE || (at >= (uintptr_t)__ehdr_start && at < (uintptr_t)_etext);
}

static void dispatch(int number, siginfo_t *info, void *context) {
  size_t i = 0;
  while (faults[i].number != number) {
    i++;
  }
  const struct sigaction *host = &faults[i].host;
  /* A signal that was raised may come from the host's handler, which would get it again for ever. */
  if (is_in_go(context) || info->si_code <= 0 || host->sa_handler == SIG_DFL || host->sa_handler == SIG_IGN) {
    faults[i].go.sa_sigaction(number, info, context);
  } else if (host->sa_flags & SA_SIGINFO) {
    host->sa_sigaction(number, info, context);
  } else {
    host->sa_handler(number);
  }
}

void lancecompact_note_fault_handlers(void) {
  for (size_t i = 0; i < FAULTS; i++) {
    sigaction(faults[i].number, NULL, &faults[i].go);
  }
}

void lancecompact_keep_fault_handlers(void) {
  for (size_t i = 0; i < FAULTS; i++) {
    struct sigaction now, ours = faults[i].go;
    if (sigaction(faults[i].number, NULL, &now) == 0 && now.sa_sigaction != ours.sa_sigaction &&
        now.sa_sigaction != dispatch) {
      faults[i].host = now;
      ours.sa_sigaction = dispatch;
      sigaction(faults[i].number, &ours, NULL);
    }
  }
}

#else

void lancecompact_note_fault_handlers(void) {}
void lancecompact_keep_fault_handlers(void) {}

#endif
