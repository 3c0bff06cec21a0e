// Preloaded into the binary, to make its file system fail on cue. The product itself has no hooks for tests.
//
//   KILL_AT=n     The process is killed just before its n-th step: a sync, rename, removal, truncation or new folder.
//   FULL_AFTER=n  Writes to files fail with ENOSPC after n bytes in all.
//   NO_SYNC=1     Syncs do nothing.
//   STEPS=path    Each step is appended to that file.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static atomic_long steps, written;

static long setting(const char *name) {
    const char *text = getenv(name);
    return text ? atol(text) : 0;
}

static void step(const char *call, const char *path) {
    if (++steps == setting("KILL_AT")) {
        kill(getpid(), SIGKILL);
        pause();
    }
    if (getenv("STEPS")) {
        int log = open(getenv("STEPS"), O_WRONLY | O_CREAT | O_APPEND, 0666);
        dprintf(log, "%s %s\n", call, path);
        close(log);
    }
}

int fsync(int file) {
    char link[32], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    step("sync", readlink(link, path, sizeof path - 1) > 0 ? path : "");
    return setting("NO_SYNC") ? 0 : REAL(fsync)(file);
}

int fdatasync(int file) { return fsync(file); }

int rename(const char *from, const char *to) {
    if (access(from, F_OK) == 0) step("rename", to);
    return REAL(rename)(from, to);
}

int unlink(const char *path) {
    if (access(path, F_OK) == 0) step("remove", path);
    return REAL(unlink)(path);
}

int unlinkat(int folder, const char *path, int flags) {
    step("remove", path);
    return REAL(unlinkat)(folder, path, flags);
}

int mkdir(const char *path, mode_t mode) {
    if (access(path, F_OK) != 0) step("mkdir", path);
    return REAL(mkdir)(path, mode);
}

int ftruncate64(int file, off64_t length) {
    step("truncate", "");
    return REAL(ftruncate64)(file, length);
}

ssize_t write(int file, const void *bytes, size_t count) {
    struct stat facts;
    long limit = setting("FULL_AFTER");
    if (limit && fstat(file, &facts) == 0 && S_ISREG(facts.st_mode)) {
        long left = limit - atomic_fetch_add(&written, count);
        if (left <= 0) {
            errno = ENOSPC;
            return -1;
        }
        if ((size_t)left < count) count = left;
    }
    return REAL(write)(file, bytes, count);
}
