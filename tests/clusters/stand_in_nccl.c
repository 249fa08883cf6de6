/* Stands in for libnccl.so.2 beside stand-in GPUs, and carries messages as files in
   STAND_IN_NCCL_FOLDER. It is as lazy as a non-blocking communicator may be: nothing moves until
   its state is asked for. STAND_IN_NCCL names this rank's fault. */
#include "stand_in_gpus.h"

#include <limits.h>
#include <nccl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RANKS = 8, SLOW_BYTES_PER_US = 10 };

typedef struct {
    void *data; /* NULL once it is done */
    size_t bytes;
    int number; /* among those between the same two ranks */
} Transfer;

struct ncclComm {
    ncclUniqueId id;
    int rank;
    Transfer sends[MOST_RANKS], receives[MOST_RANKS];
    StandInStream *held;
};

static bool has_fault(const char *name) {
    const char *setting = getenv("STAND_IN_NCCL");
    return setting && strstr(setting, name);
}

static void name_file(char path[PATH_MAX], ncclComm_t comm, int from, int to, int number) {
    snprintf(path, PATH_MAX, "%s/%s-%d-%d-%d", getenv("STAND_IN_NCCL_FOLDER"), comm->id.internal,
             from, to, number);
}

static void deliver(ncclComm_t comm, int peer, Transfer *send) {
    char path[PATH_MAX], draft[PATH_MAX];
    name_file(path, comm, comm->rank, peer, send->number);
    name_file(draft, comm, comm->rank, peer, -1);
    if (has_fault("is slow"))
        usleep(send->bytes / SLOW_BYTES_PER_US);
    FILE *file = fopen(draft, "w");
    if (!file || fwrite(send->data, send->bytes, 1, file) != 1 || fclose(file) ||
        rename(draft, path))
        abort();
    send->data = NULL;
}

static void collect(ncclComm_t comm, int peer, Transfer *receive) {
    char path[PATH_MAX];
    name_file(path, comm, peer, comm->rank, receive->number);
    FILE *file = fopen(path, "r");
    if (!file)
        return;
    if (fread(receive->data, receive->bytes, 1, file) != 1 || fclose(file) || remove(path))
        abort();
    if (has_fault("corrupts"))
        ((char *)receive->data)[receive->bytes - 1] ^= 1;
    receive->data = NULL;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    bool is_busy = has_fault("never starts");
    for (int peer = 0; peer < MOST_RANKS; peer++) {
        if (comm->sends[peer].data && !has_fault("never connects"))
            deliver(comm, peer, &comm->sends[peer]);
        if (comm->receives[peer].data)
            collect(comm, peer, &comm->receives[peer]);
        is_busy |= comm->sends[peer].data || comm->receives[peer].data;
    }
    *asyncError = is_busy ? ncclInProgress : ncclSuccess;
    return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
    static int count;
    snprintf(uniqueId->internal, sizeof uniqueId->internal, "%d", ++count);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config) {
    if (config->blocking != 0 || nranks > MOST_RANKS)
        return ncclInvalidArgument;
    *comm = malloc(sizeof **comm);
    **comm = (struct ncclComm){.id = commId, .rank = rank};
    return ncclInProgress;
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    if (has_fault("cannot send") || datatype != ncclUint8)
        return ncclSystemError;
    if (has_fault("never finishes")) {
        comm->held = (StandInStream *)stream;
        comm->held->is_held = true;
    }
    comm->sends[peer] = (Transfer){(void *)sendbuff, count, comm->sends[peer].number + 1};
    return ncclSuccess;
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    (void)datatype, (void)stream;
    comm->receives[peer] = (Transfer){recvbuff, count, comm->receives[peer].number + 1};
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    (void)sendbuff, (void)recvbuff, (void)count, (void)datatype, (void)op, (void)comm, (void)stream;
    return ncclInvalidUsage;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    while (has_fault("never aborts"))
        pause();
    if (comm->held)
        comm->held->is_held = false;
    free(comm);
    return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t comm) {
    (void)comm;
    return ncclInProgress;
}

ncclResult_t ncclCommDestroy(ncclComm_t comm) {
    free(comm);
    return ncclSuccess;
}

ncclResult_t ncclGetVersion(int *version) {
    *version = NCCL_VERSION_CODE;
    return ncclSuccess;
}

ncclResult_t ncclGroupStart(void) {
    return ncclSuccess;
}

ncclResult_t ncclGroupEnd(void) {
    return ncclInProgress;
}

const char *ncclGetErrorString(ncclResult_t result) {
    return result == ncclSuccess ? "no error" : "unhandled system error";
}

const char *ncclGetLastError(ncclComm_t comm) {
    (void)comm;
    return "the link is down";
}
