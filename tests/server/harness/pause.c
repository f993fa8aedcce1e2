// Preloaded, it holds up each fsync of a path whose end is in the file that PAUSE_FILE names, until that file is removed
// or replaced. It says so by adding a line to the file.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int fsync(int synced) {
  char link[32], path[4096] = {0}, end[256] = {0};
  int file = open(getenv("PAUSE_FILE"), O_RDWR | O_CLOEXEC);
  if (file >= 0) {
    snprintf(link, sizeof link, "/proc/self/fd/%d", synced);
    ssize_t length = readlink(link, path, sizeof path - 1), wanted = read(file, end, sizeof end - 1);
    if (wanted > 0 && length >= wanted && strcmp(path + length - wanted, end) == 0 && write(file, "\n", 1) == 1) {
      struct stat status;
      while (fstat(file, &status) == 0 && status.st_nlink > 0) usleep(5000);
    }
    close(file);
  }
  return syscall(SYS_fsync, synced);
}
