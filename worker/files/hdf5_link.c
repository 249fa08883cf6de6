#include "hdf5_link.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROGRAM "pencil-hdf5"

enum { CANNOT_LOAD_LIBRARIES = 127 }; /* the loader's exit status */

pencil_status hdf5_find_program(char path[PATH_MAX]) {
    struct link_map *own = NULL;
    dladdr1((void *)hdf5_find_program, &(Dl_info){0}, (void **)&own, RTLD_DL_LINKMAP);
    char folder[PATH_MAX];
    if (!realpath(own && own->l_name[0] ? own->l_name : "/proc/self/exe", folder))
        return FAIL(PENCIL_UNAVAILABLE, "cannot find this program's own folder: %m");
    *strrchr(folder, '/') = '\0';
    static const char *const PLACES[] = {".", "../bin", "../../bin"};
    for (int i = 0; i < COUNT_OF(PLACES); i++)
        if (snprintf(path, PATH_MAX, "%s/%s/" PROGRAM, folder, PLACES[i]) < PATH_MAX &&
            access(path, X_OK) == 0)
            return PENCIL_OK;
    return FAIL(PENCIL_UNAVAILABLE,
                "HDF5 and NetCDF files need the program " PROGRAM ", which is not in %.200s; "
                "install libhdf5-dev and libnetcdf-dev, and build again",
                folder);
}

/* Launchers signal a rank's whole process group, and only the rank decides what that means. */
static int spawn(char *const arguments[], int socket, int file, pid_t *process) {
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    sigset_t blocked;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGPROF); /* its own alarm */
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &blocked);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    posix_spawn_file_actions_init(&actions);
    int error = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    if (error == 0)
        error = posix_spawn_file_actions_adddup2(&actions, file, HDF5_DESCRIPTOR);
    if (error == 0)
        error = posix_spawn(process, arguments[0], &actions, &attributes, arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return error;
}

pencil_status hdf5_open(const DataFile *file, Hdf5Link *link) {
    *link = (Hdf5Link){.file = file};
    char program[PATH_MAX], path[PATH_MAX + MAX_PATH_BYTES];
    TRY(hdf5_find_program(program));
    snprintf(path, sizeof path, "%s/%s", file->root ? file->root : "", file->is.path);
    char *arguments[] = {program, file->owns_temporary ? "write" : "read", path, (char *)file->root,
                         NULL};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return FAIL(PENCIL_SYSTEM_ERROR, "cannot start " PROGRAM ": %m");
    /* The file's own number may be one that the new process needs for something else. */
    int copy = fcntl(file->descriptor, F_DUPFD_CLOEXEC, HDF5_DESCRIPTOR + 1);
    int error = copy < 0 ? errno : spawn(arguments, ends[1], copy, &link->process);
    if (copy >= 0)
        close(copy);
    close(ends[1]);
    link->socket = ends[0];
    if (error == 0)
        return PENCIL_OK;
    close(ends[0]);
    link->process = 0;
    return FAIL(error == ENOMEM ? PENCIL_NO_MEMORY : PENCIL_SYSTEM_ERROR,
                "cannot start " PROGRAM ": %s", strerror(error));
}

/* Gives its status, as waitpid() does. */
static int end_process(Hdf5Link *link) {
    int status = 0;
    shutdown(link->socket, SHUT_RDWR);
    close(link->socket);
    (void)TEMP_FAILURE_RETRY(waitpid(link->process, &status, 0));
    link->process = 0;
    return status;
}

void hdf5_close(Hdf5Link *link) {
    if (link->process)
        end_process(link);
}

static pencil_status explain_silence(Hdf5Link *link) {
    int status = end_process(link);
    if (WIFEXITED(status) && WEXITSTATUS(status) == CANNOT_LOAD_LIBRARIES)
        return FAIL(PENCIL_UNAVAILABLE,
                    PROGRAM " cannot load libhdf5 or libnetcdf; install them, or put their "
                            "folder in LD_LIBRARY_PATH");
    int signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
    if (signal == SIGKILL)
        return FAIL_AS(PENCIL_UNREADABLE_FILE, "path",
                       PROGRAM " was killed while it had %.200s open, perhaps because the node ran "
                               "out of memory; try again",
                       data_file_phrase(link->file).text);
    return FAIL_AS(PENCIL_UNREADABLE_FILE, "path", "%s is damaged: libhdf5 or libnetcdf %s",
                   data_file_phrase(link->file).text,
                   signal == SIGPROF ? "did not come to an end with it" : "crashed on it");
}

/* Nothing is believed of a process that a damaged file may have confused. */
static pencil_status receive_reply(Hdf5Link *link, Hdf5Reply *reply) {
    const Decoding *decoding = &reply->decoding;
    if (!hdf5_receive(link->socket, reply, sizeof *reply) ||
        (unsigned)reply->dimensions.count > MAX_DATASET_DIMENSIONS ||
        (unsigned)reply->scalar > PENCIL_C128 ||
        (decoding->is_needed &&
         (decoding->stored != reply->scalar || !decoding_is_valid(decoding))) ||
        (unsigned)reply->error.status > PENCIL_UNREADABLE_FILE)
        return explain_silence(link);
    for (int i = 0; i < reply->dimensions.count; i++)
        reply->dimensions.at[i].name[MAX_DIMENSION_NAME_BYTES - 1] = '\0';
    reply->warning.text[sizeof reply->warning.text - 1] = '\0';
    reply->dataset[sizeof reply->dataset - 1] = '\0';
    reply->error.param[sizeof reply->error.param - 1] = '\0';
    reply->error.message[sizeof reply->error.message - 1] = '\0';
    if (link->file->progress)
        ++*link->file->progress;
    return PENCIL_OK;
}

static pencil_status outcome_of(const Hdf5Link *link, const Hdf5Reply *reply) {
    const pencil_error *error = &reply->error;
    if (error->status == PENCIL_OK)
        return PENCIL_OK;
    errno = reply->system_error;
    if (errno != 0)
        return data_file_fail(link->file, link->file->owns_temporary ? "write" : "read");
    return FAIL_AS(error->status, error->param, "%.100s: %.290s", data_file_phrase(link->file).text,
                   error->message);
}

pencil_status hdf5_next(Hdf5Link *link, Hdf5Reply *reply) {
    TRY(receive_reply(link, reply));
    return reply->dataset[0] ? PENCIL_OK : outcome_of(link, reply);
}

pencil_status hdf5_ask(Hdf5Link *link, const Hdf5Request *request, Hdf5Reply *reply) {
    if (!hdf5_send(link->socket, request, sizeof *request))
        return explain_silence(link);
    TRY(hdf5_next(link, reply));
    return request->verb == HDF5_LIST ? PENCIL_OK : outcome_of(link, reply);
}

pencil_status hdf5_take_data(Hdf5Link *link, const Hdf5Reply *reply, void *bytes, int64_t count) {
    if (reply->data_bytes == count && hdf5_receive(link->socket, bytes, count))
        return PENCIL_OK;
    return explain_silence(link);
}
