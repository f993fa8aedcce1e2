// Preloaded, it moves the wall clock by the seconds in the file that CLOCK_SHIFT_FILE names.
// It allocates nothing, since jemalloc reads the clock while it starts. libfaketime does, and deadlocks there.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static long shift(void) {
  char text[32] = {0};
  int file = open(getenv("CLOCK_SHIFT_FILE"), O_RDONLY | O_CLOEXEC);
  if (file < 0 || read(file, text, sizeof text - 1) < 0) abort();
  close(file);
  return atol(text);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  int failed = syscall(SYS_clock_gettime, clock, time);
  if (clock == CLOCK_REALTIME) time->tv_sec += shift();
  return failed;
}

int gettimeofday(struct timeval *time, void *zone) {
  int failed = syscall(SYS_gettimeofday, time, zone);
  time->tv_sec += shift();
  return failed;
}
