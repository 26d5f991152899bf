// SPDX-License-Identifier: GPL-3.0-or-later
// For LD_PRELOAD: gives the answers of a file system that lacks something. test_filesystems.py builds it.
//
// LACKS_<THING>=<errno> makes the calls for that thing fail so. With 0 they succeed, but do nothing or report zeros.
// FAKE_HOST names the machine. FAST_CLOCK makes a minute pass in a millisecond. DISK_LAG sets the clock that stamps
// new files back by so many seconds. GATE names a file that each rename creates, and then waits for to be written to.
// With GATE_CLOSES, one byte in it lets only one rename through. CLOCK_LEAD sets the time of day ahead by so many seconds.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))
#define RETURN_IF_LACKING(thing)                                                                                       \
    do {                                                                                                               \
        const char* code = getenv("LACKS_" thing);                                                                     \
        if (code)                                                                                                      \
            return (errno = atoi(code)) ? -1 : 0;                                                                      \
    } while (0)
#define REPLACE(thing, name, parameters, arguments)                                                                    \
    int name parameters                                                                                                \
    {                                                                                                                  \
        RETURN_IF_LACKING(thing);                                                                                      \
        return REAL(name) arguments;                                                                                   \
    }

REPLACE("LOCKS", flock, (int file, int operation), (file, operation))
REPLACE("TIMES", futimens, (int file, const struct timespec times[2]), (file, times))
REPLACE("TIMES", utimensat, (int at, const char* path, const struct timespec times[2], int flags),
        (at, path, times, flags))
REPLACE("MODES", chmod, (const char* path, mode_t mode), (path, mode))
REPLACE("MODES", fchmod, (int file, mode_t mode), (file, mode))
REPLACE("OWNERS", chown, (const char* path, uid_t owner, gid_t group), (path, owner, group))
REPLACE("OWNERS", fchown, (int file, uid_t owner, gid_t group), (file, owner, group))

int fcntl(int file, int command, ...)
{
    va_list rest;
    va_start(rest, command);
    void* argument = va_arg(rest, void*);
    va_end(rest);
    if (command == F_OFD_SETLK)
        RETURN_IF_LACKING("LOCKS");
    return REAL(fcntl)(file, command, argument);
}

int open(const char* path, int flags, ...)
{
    va_list rest;
    va_start(rest, flags);
    const mode_t mode = flags & O_CREAT ? va_arg(rest, mode_t) : 0;
    va_end(rest);
    if (flags & O_NOATIME)
        RETURN_IF_LACKING("NOATIME");
    if (flags & O_EXCL)
        RETURN_IF_LACKING("ROOM");
    const int file = REAL(open)(path, flags, mode);
    if (file >= 0 && (flags & O_EXCL) && getenv("DISK_LAG")) {
        const struct timespec times[2] = {{0, UTIME_OMIT}, {time(NULL) - atoi(getenv("DISK_LAG")), 0}};
        REAL(futimens)(file, times);
    }
    return file;
}

int fsync(int file)
{
    struct stat status;
    if (fstat(file, &status) == 0 && S_ISDIR(status.st_mode))
        RETURN_IF_LACKING("FOLDER_SYNC");
    else
        RETURN_IF_LACKING("FILE_SYNC");
    return REAL(fsync)(file);
}

int fstatat(int at, const char* path, struct stat* status, int flags)
{
    const int result = REAL(fstatat)(at, path, status, flags);
    if (getenv("LACKS_BLOCKS"))
        status->st_blocks = 0;
    return result;
}

int lstat(const char* path, struct stat* status)
{
    return fstatat(AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

// Programs that were built for a glibc before 2.33 call these.
int __fxstatat(int version, int at, const char* path, struct stat* status, int flags)
{
    typedef int Call(int, int, const char*, struct stat*, int);
    const int result = ((Call*)dlsym(RTLD_NEXT, "__fxstatat"))(version, at, path, status, flags);
    if (getenv("LACKS_BLOCKS"))
        status->st_blocks = 0;
    return result;
}

int __lxstat(int version, const char* path, struct stat* status)
{
    return __fxstatat(version, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int statvfs(const char* path, struct statvfs* status)
{
    *status = (struct statvfs){.f_bsize = 512, .f_frsize = 512};
    RETURN_IF_LACKING("FIGURES");
    return REAL(statvfs)(path, status);
}

int gethostname(char* name, size_t size)
{
    if (!getenv("FAKE_HOST"))
        return REAL(gethostname)(name, size);
    snprintf(name, size, "%s", getenv("FAKE_HOST"));
    return 0;
}

int clock_gettime(clockid_t clock, struct timespec* value)
{
    const int result = REAL(clock_gettime)(clock, value);
    if (clock == CLOCK_REALTIME && getenv("CLOCK_LEAD"))
        value->tv_sec += atoi(getenv("CLOCK_LEAD"));
    if (clock == CLOCK_BOOTTIME && getenv("FAST_CLOCK"))
        value->tv_sec = 60 * (value->tv_sec * 1000 + value->tv_nsec / 1000000);
    return result;
}

int rename(const char* from, const char* to)
{
    const char* gate = getenv("GATE");
    if (gate) {
        close(REAL(open)(gate, O_WRONLY | O_CREAT, 0600));
        struct stat status = {0};
        while (stat(gate, &status) == 0 && status.st_size == 0)
            usleep(2000);
        if (getenv("GATE_CLOSES") && status.st_size == 1)
            unlink(gate);
    }
    return REAL(rename)(from, to);
}
