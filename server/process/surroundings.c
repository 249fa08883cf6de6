#include "process/surroundings.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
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

static Phrase file_of(pid_t process, const char *name) {
    Phrase path = {""};
    phrase_append(&path, "/proc/%d/%s", (int)process, name);
    return path;
}

static bool runs(pid_t process, const char *program) {
    char path[PATH_MAX] = "";
    return readlink(file_of(process, "exe").text, path, sizeof path - 1) > 0 &&
           strcmp(basename(path), program) == 0;
}

static pid_t parent_of(pid_t process) {
    char status[1024] = "";
    int file = open(file_of(process, "status").text, O_RDONLY | O_CLOEXEC);
    const char *line = read(file, status, sizeof status - 1) > 0 ? strstr(status, "\nPPid:") : NULL;
    if (file >= 0)
        close(file);
    return line ? (pid_t)strtol(line + strlen("\nPPid:"), NULL, 10) : 0;
}

/* That of Open MPI 4, Open MPI 5 or MPICH, if it started this rank on its own node. Otherwise 0. */
static pid_t find_mpirun(void) {
    pid_t parent = getppid();
    if (runs(parent, "orterun") || runs(parent, "prte"))
        return parent;
    pid_t above = runs(parent, "hydra_pmi_proxy") ? parent_of(parent) : 0;
    return runs(above, "mpiexec.hydra") ? above : 0;
}

/* Not so where a script between the two has sent it elsewhere. */
static bool parent_holds_standard_error(void) {
    struct stat own, held;
    glob_t paths;
    if (fstat(STDERR_FILENO, &own) != 0 || !S_ISFIFO(own.st_mode) ||
        glob(file_of(getppid(), "fd/*").text, GLOB_NOSORT, NULL, &paths) != 0)
        return false;
    bool holds = false;
    for (size_t i = 0; i < paths.gl_pathc && !holds; i++)
        holds = stat(paths.gl_pathv[i], &held) == 0 && held.st_dev == own.st_dev &&
                held.st_ino == own.st_ino;
    globfree(&paths);
    return holds;
}

/* mpirun copies the ranks' standard error to its own. If that is a pipe, it hangs while nobody
   reads, and kills the ranks once the reader has gone. So the log goes straight to such a pipe. */
int surroundings_log_descriptor(void) {
    pid_t mpirun = find_mpirun();
    Phrase path = file_of(mpirun, "fd/2");
    struct stat facts;
    if (!mpirun || stat(path.text, &facts) != 0 || !S_ISFIFO(facts.st_mode) ||
        !parent_holds_standard_error())
        return STDERR_FILENO;
    int descriptor = open(path.text, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    bool reader_has_gone = descriptor < 0 && errno == ENXIO;
    return descriptor >= 0 || reader_has_gone ? descriptor : STDERR_FILENO;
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
