/* Preloaded into git, this kills it and phasegate at the Nth step of all their gits, given as $DOOM_STEP.

   A step is a file that has just been created, or one that is about to be renamed or removed. Those are the moments at
   which git holds a lock. The object store is left out, since git writes it without one. $DOOM_TALLY counts the steps. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static void step(const char *path) {
    if (strncmp(program_invocation_short_name, "git", 3) || strstr(path, "objects/")) return;
    int tally = syscall(SYS_openat, AT_FDCWD, getenv("DOOM_TALLY"), O_WRONLY | O_CREAT | O_APPEND, 0666);
    if (write(tally, ".", 1) == 1 && lseek(tally, 0, SEEK_CUR) == atol(getenv("DOOM_STEP"))) kill(0, SIGKILL);
    close(tally);
}

int open(const char *path, int flags, ...) {
    va_list rest;
    va_start(rest, flags);
    int file = REAL(open)(path, flags, flags & O_CREAT ? va_arg(rest, int) : 0);
    va_end(rest);
    if (file >= 0 && flags & O_CREAT) step(path);
    return file;
}

int open64(const char *path, int flags, ...) __attribute__((alias("open")));

int rename(const char *from, const char *to) {
    step(from);
    return REAL(rename)(from, to);
}

int unlink(const char *path) {
    if (!access(path, F_OK)) step(path);
    return REAL(unlink)(path);
}
