/* pencil-hdf5: answers one rank's questions about one HDF5 file. See files/hdf5_messages.h. */
#include "answers.h"
#include "losses.h"
#include "matching.h"
#include "writing.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static void answer_saving(hid_t file, Hdf5Request *request) {
    pencil_status status = PENCIL_OK;
    Hdf5Reply facts = {0};
    if (request->verb == HDF5_ADD) {
        status = writing_add(file, &request->item, &facts.start);
    } else if (request->verb == HDF5_MATCH) {
        losses_expect(&request->item);
        facts.start = matching_start(file, &request->item);
    } else if (request->verb == HDF5_FIND_OTHER) {
        Phrase lost;
        status = losses_find(file, &lost);
        snprintf(facts.dataset, sizeof facts.dataset, "%.250s", lost.text);
    } else if (request->verb == HDF5_FINISH) {
        status = H5Fclose(file) < 0 ? fail_hdf5("") : PENCIL_OK;
    }
    reply(status, facts, NULL);
}

/* If a damaged file makes this process crash or swell, it alone is to suffer. */
static void be_expendable(void) {
    setrlimit(RLIMIT_CORE, &(struct rlimit){0});
    (void)signal(SIGPROF, SIG_DFL);
    FILE *score = fopen("/proc/self/oom_score_adj", "we");
    if (score) {
        fputs("1000", score);
        fclose(score);
    }
}

int main(int argc, char **argv) {
    if (argc < 3) {
        fputs("pencil-hdf5 is started by pencild and libpencil, to read and write HDF5 files.\n",
              stderr);
        return 2;
    }
    be_expendable();
    allow_seconds(SECONDS_TO_DESCRIBE);
    hid_t access = driver_start(argv[2], argv[3]);
    hid_t file = strcmp(argv[1], "read") == 0 ? H5Fopen(argv[2], H5F_ACC_RDONLY, access)
                                              : writing_create(argv[2], access);
    for (Hdf5Request request; hdf5_receive(STDIN_FILENO, &request, sizeof request);) {
        if (request.verb <= HDF5_POSITIONS) {
            answer_reading(file, argv[2], &request);
        } else if (file < 0) {
            reply(fail_hdf5(""), (Hdf5Reply){0}, NULL);
        } else {
            allow_seconds(SECONDS_TO_DESCRIBE);
            answer_saving(file, &request);
        }
    }
    _exit(EXIT_SUCCESS); /* libhdf5's own clean-up would write to a file that was given up */
}
