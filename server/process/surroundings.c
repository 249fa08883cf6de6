#include "process/surroundings.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

/* Each connection takes a descriptor, and so does each buffer in shared memory. */
static void allow_many_files(void) {
    struct rlimit files;
    if (getrlimit(RLIMIT_NOFILE, &files) == 0) {
        files.rlim_cur = files.rlim_max;
        setrlimit(RLIMIT_NOFILE, &files);
    }
}

/* The number of a closed stream would go to the next socket or file, and the log with it. These
   stand-ins are read-only, so that writing still fails. */
static void occupy_closed_streams(void) {
    for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDONLY) < 0)
            return;
}

void surroundings_settle(void) {
    allow_many_files();
    occupy_closed_streams();
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

cpu_set_t borrow_launchers_cores(void) {
    cpu_set_t own = {0}, wider;
    if (sched_getaffinity(0, sizeof own, &own) == 0 &&
        sched_getaffinity(getppid(), sizeof wider, &wider) == 0) {
        CPU_OR(&wider, &wider, &own);
        sched_setaffinity(0, sizeof wider, &wider);
    }
    return own;
}

void return_to_cores(const cpu_set_t *own) {
    sched_setaffinity(0, sizeof *own, own);
}
