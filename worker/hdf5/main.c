/* pencil-hdf5: answers one rank's questions about one HDF5 file. See files/hdf5_messages.h. */
#include "base/failure.h"
#include "dataset.h"
#include "losses.h"
#include "matching.h"
#include "writing.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

/* The processor time after which libhdf5 is taken to be looping. Waiting for a disk takes none. */
enum { SECONDS_TO_DESCRIBE = 10, SECONDS_TO_READ = 120 };

static void allow_seconds(int seconds) {
    setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = seconds}, NULL);
    trouble = (Trouble){0};
}

static void reply(pencil_status status, Hdf5Reply facts, const void *bytes) {
    if (status != PENCIL_OK) {
        facts.error = *pencil_last_error();
        facts.system_error = trouble.system_error;
    }
    if (status != PENCIL_OK || !bytes)
        facts.data_bytes = 0;
    if (!hdf5_send(STDIN_FILENO, &facts, sizeof facts) ||
        !hdf5_send(STDIN_FILENO, bytes, facts.data_bytes))
        _exit(EXIT_SUCCESS); /* the rank has heard enough */
}

static herr_t tell_link(hid_t file, const char *name, const H5L_info_t *link, void *request) {
    (void)link;
    allow_seconds(SECONDS_TO_DESCRIBE);
    Dataset dataset;
    pencil_status status = dataset_open(file, name, &dataset);
    const Hdf5Reply *facts = &dataset.facts;
    int64_t points = facts->dimensions == 0 ? 1 : facts->shape[0];
    const void *values = NULL;
    if (status == PENCIL_OK && ((const Hdf5Request *)request)->wants_values &&
        facts->dimensions <= 1 && points > 0 && points <= MAX_LISTED_VALUES)
        status = dataset_read(&dataset, &(Hdf5Request){.stride = {1}, .count = {points}}, &values);
    pencil_error cause = *pencil_last_error();
    if (status != PENCIL_INVALID && !dataset_is_bare_dimension(&dataset))
        reply(status == PENCIL_OK ? status : restore_failure(&cause), *facts, values);
    dataset_close(&dataset);
    return 0;
}

static void answer(hid_t file, Hdf5Request *request) {
    static Dataset latest = {.id = H5I_INVALID_HID}; /* stays open for the next box */
    pencil_status status = PENCIL_OK;
    Hdf5Reply facts = {0};
    const void *bytes = NULL;
    if (request->verb == HDF5_LIST) {
        if (H5Lvisit(file, H5_INDEX_NAME, H5_ITER_INC, tell_link, request) < 0)
            status = fail_hdf5("");
    } else if (request->verb == HDF5_ADD) {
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
    } else {
        if (strcmp(latest.facts.dataset, request->dataset) != 0)
            status = dataset_open(file, request->dataset, &latest);
        if (status == PENCIL_OK && request->verb == HDF5_READ) {
            allow_seconds(SECONDS_TO_READ);
            status = dataset_read(&latest, request, &bytes);
        }
        facts = latest.facts;
        if (status != PENCIL_OK)
            dataset_close(&latest);
    }
    reply(status, facts, bytes);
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
        if (file < 0) {
            reply(fail_hdf5(""), (Hdf5Reply){0}, NULL);
        } else {
            allow_seconds(SECONDS_TO_DESCRIBE);
            answer(file, &request);
        }
    }
    _exit(EXIT_SUCCESS); /* libhdf5's own clean-up would write to a file that was given up */
}
