// SPDX-License-Identifier: GPL-3.0-or-later
// For LD_PRELOAD: each call that a network disk would send to its server takes CALL_DELAY microseconds longer.
// At its end, a process writes to the file MOST_IN_FLIGHT how many such calls it had waiting at once.
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <unistd.h>

static atomic_int waiting;
static atomic_int most;

static void delay(void)
{
    const int now = ++waiting;
    for (int seen = most; now > seen && !atomic_compare_exchange_weak(&most, &seen, now);)
        ;
    usleep(atoi(getenv("CALL_DELAY")));
    --waiting;
}

__attribute__((destructor)) static void report(void)
{
    FILE* file = getenv("MOST_IN_FLIGHT") ? fopen(getenv("MOST_IN_FLIGHT"), "w") : NULL;
    if (file) {
        fprintf(file, "%d", most);
        fclose(file);
    }
}

#define REAL(name)                                                                                                     \
    ({                                                                                                                 \
        static _Atomic(void*) found;                                                                                   \
        if (!found)                                                                                                    \
            found = dlsym(RTLD_NEXT, #name);                                                                           \
        (__typeof__(&name))found;                                                                                      \
    })

#define DELAYED(type, name, parameters, arguments)                                                                     \
    type name parameters                                                                                               \
    {                                                                                                                  \
        delay();                                                                                                       \
        return REAL(name) arguments;                                                                                   \
    }

DELAYED(int, stat, (const char* path, struct stat* status), (path, status))
DELAYED(int, lstat, (const char* path, struct stat* status), (path, status))
DELAYED(int, fstatat, (int at, const char* path, struct stat* status, int flags), (at, path, status, flags))
DELAYED(int, fstatfs, (int file, struct statfs* status), (file, status))
DELAYED(ssize_t, pread, (int file, void* into, size_t size, off_t offset), (file, into, size, offset))
DELAYED(ssize_t, readlink, (const char* path, char* into, size_t size), (path, into, size))
DELAYED(char*, realpath, (const char* path, char* into), (path, into))
DELAYED(DIR*, fdopendir, (int file), (file)) // it stands for the listing, which libc makes out of reach

// Programs that were built for a glibc before 2.33 call these.
DELAYED(int, __xstat, (int version, const char* path, struct stat* status), (version, path, status))
DELAYED(int, __lxstat, (int version, const char* path, struct stat* status), (version, path, status))
DELAYED(int, __fxstatat, (int version, int at, const char* path, struct stat* status, int flags),
        (version, at, path, status, flags))

int openat(int at, const char* path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    delay();
    return REAL(openat)(at, path, flags, mode);
}

int open(const char* path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    return openat(AT_FDCWD, path, flags, mode);
}

long syscall(long number, ...)
{
    long arguments[6];
    va_list rest;
    va_start(rest, number);
    for (int i = 0; i < 6; ++i)
        arguments[i] = va_arg(rest, long);
    va_end(rest);
    if (number == SYS_getdents64)
        delay();
    return REAL(syscall)(number, arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
}
