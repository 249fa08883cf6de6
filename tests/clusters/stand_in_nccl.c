/* Stands in for libnccl.so.2 beside stand-in GPUs, and carries messages as files in
   STAND_IN_NCCL_FOLDER, or else /tmp. It is as lazy as a non-blocking communicator may be: nothing
   moves until its state is asked for, and a send lasts until it has been received. Where NCCL would
   hang or mix up data, because two ranks' calls do not match, it aborts. STAND_IN_NCCL names this
   rank's fault. */
#include "stand_in_gpus.h"

#include <limits.h>
#include <nccl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_RANKS = 16, SLOW_BYTES_PER_US = 10, NO_OP = -1 };

/* What both ends of a transfer must agree on. Its file begins with this. */
typedef struct {
    size_t bytes;
    int datatype, op; /* NO_OP unless it is part of an allreduce */
} Terms;

typedef struct {
    void *data; /* NULL once it is done */
    Terms terms;
    int number;      /* among those between the same two ranks */
    bool is_written; /* of a send */
} Transfer;

/* Every rank sends its part to every other, and then combines them all in the order of the ranks.
 */
typedef struct {
    char *parts; /* NULL if none is under way */
    void *result;
    Terms terms;
} Allreduce;

struct ncclComm {
    ncclUniqueId id;
    int rank, size;
    Transfer sends[MOST_RANKS], receives[MOST_RANKS];
    Allreduce allreduce;
    StandInStream *held;
    pthread_t owner;
};

static void insist(bool condition, const char *otherwise) {
    if (condition)
        return;
    fprintf(stderr, "stand-in for NCCL: %s\n", otherwise);
    abort();
}

static bool has_fault(const char *name) {
    const char *setting = getenv("STAND_IN_NCCL");
    return setting && strstr(setting, name);
}

static void name_file(char path[PATH_MAX], ncclComm_t comm, int from, int to, int number) {
    const char *folder = getenv("STAND_IN_NCCL_FOLDER");
    snprintf(path, PATH_MAX, "%s/stand-in-nccl-%s-%d-%d-%d", folder ? folder : "/tmp",
             comm->id.internal, from, to, number);
}

static void deliver(ncclComm_t comm, int peer, Transfer *send) {
    char path[PATH_MAX], draft[PATH_MAX];
    name_file(path, comm, comm->rank, peer, send->number);
    if (send->is_written) {
        if (access(path, F_OK) != 0)
            send->data = NULL;
        return;
    }
    name_file(draft, comm, comm->rank, peer, -1);
    if (has_fault("is slow"))
        usleep(send->terms.bytes / SLOW_BYTES_PER_US);
    FILE *file = fopen(draft, "wx");
    insist(file && fwrite(&send->terms, sizeof send->terms, 1, file) == 1 &&
               fwrite(send->data, 1, send->terms.bytes, file) == send->terms.bytes &&
               fclose(file) == 0 && rename(draft, path) == 0,
           "a message could not be written");
    send->is_written = true;
}

static void collect(ncclComm_t comm, int peer, Transfer *receive) {
    char path[PATH_MAX];
    name_file(path, comm, peer, comm->rank, receive->number);
    FILE *file = fopen(path, "r");
    if (!file)
        return;
    Terms sent;
    insist(fread(&sent, sizeof sent, 1, file) == 1 && sent.bytes == receive->terms.bytes &&
               sent.datatype == receive->terms.datatype && sent.op == receive->terms.op,
           "two ranks differ in the kind, size, type or operation of a call");
    insist(fread(receive->data, 1, sent.bytes, file) == sent.bytes && fclose(file) == 0 &&
               remove(path) == 0,
           "a message could not be read");
    if (has_fault("corrupts"))
        ((char *)receive->data)[sent.bytes - 1] ^= 1;
    receive->data = NULL;
}

/* Sums and products are taken in `Wrapping`, so that integers overflow as they do on a GPU. */
#define COMBINER(name, Type, Wrapping)                                                             \
    static void name(void *total, const void *part, Terms terms) {                                 \
        for (size_t i = 0; i < terms.bytes / sizeof(Type); i++) {                                  \
            Type a = ((Type *)total)[i], b = ((const Type *)part)[i];                              \
            ((Type *)total)[i] = terms.op == ncclSum    ? (Type)((Wrapping)a + (Wrapping)b)        \
                                 : terms.op == ncclProd ? (Type)((Wrapping)a * (Wrapping)b)        \
                                 : (terms.op == ncclMin ? b < a : b > a) ? b                       \
                                                                         : a;                      \
        }                                                                                          \
    }
COMBINER(combine_i32, int32_t, uint32_t)
COMBINER(combine_u32, uint32_t, uint32_t)
COMBINER(combine_i64, int64_t, uint64_t)
COMBINER(combine_u64, uint64_t, uint64_t)
COMBINER(combine_f32, float, float)
COMBINER(combine_f64, double, double)

static const struct {
    size_t bytes;
    void (*combine)(void *total, const void *part, Terms terms);
} TYPES[ncclNumTypes] = {[ncclUint8] = {1, NULL},         [ncclInt32] = {4, combine_i32},
                         [ncclUint32] = {4, combine_u32}, [ncclInt64] = {8, combine_i64},
                         [ncclUint64] = {8, combine_u64}, [ncclFloat32] = {4, combine_f32},
                         [ncclFloat64] = {8, combine_f64}};

static void finish_allreduce(ncclComm_t comm) {
    Allreduce *all = &comm->allreduce;
    memcpy(all->result, all->parts, all->terms.bytes);
    for (int rank = 1; rank < comm->size; rank++)
        TYPES[all->terms.datatype].combine(all->result, all->parts + rank * all->terms.bytes,
                                           all->terms);
    free(all->parts);
    all->parts = NULL;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t comm, ncclResult_t *asyncError) {
    bool is_busy = has_fault("never starts");
    for (int peer = 0; peer < comm->size; peer++) {
        if (comm->sends[peer].data && !has_fault("never connects"))
            deliver(comm, peer, &comm->sends[peer]);
        if (comm->receives[peer].data)
            collect(comm, peer, &comm->receives[peer]);
        is_busy |= comm->sends[peer].data || comm->receives[peer].data;
    }
    if (!is_busy && comm->allreduce.parts)
        finish_allreduce(comm);
    *asyncError = is_busy ? ncclInProgress : ncclSuccess;
    if (comm->held && has_fault("fails later") && !pthread_equal(pthread_self(), comm->owner))
        *asyncError = ncclRemoteError;
    return ncclSuccess;
}

ncclResult_t ncclGetUniqueId(ncclUniqueId *uniqueId) {
    static int count;
    snprintf(uniqueId->internal, sizeof uniqueId->internal, "%d-%d", getpid(), ++count);
    return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *comm, int nranks, ncclUniqueId commId, int rank,
                                    ncclConfig_t *config) {
    if (config->blocking != 0 || nranks > MOST_RANKS)
        return ncclInvalidArgument;
    *comm = malloc(sizeof **comm);
    **comm = (struct ncclComm){.id = commId, .rank = rank, .size = nranks, .owner = pthread_self()};
    return ncclInProgress;
}

static void post(Transfer *transfer, const void *data, Terms terms) {
    insist(data && terms.bytes > 0, "a call has no data, or a type that the stand-in lacks");
    insist(!transfer->data, "a call came before the last one with that peer was done");
    *transfer = (Transfer){.data = (void *)data, .terms = terms, .number = transfer->number + 1};
}

static void hold_if_faulty(ncclComm_t comm, cudaStream_t stream) {
    if (stream && has_fault("never finishes")) {
        comm->held = (StandInStream *)stream;
        comm->held->is_held = true;
    }
}

ncclResult_t ncclSend(const void *sendbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    if (has_fault("cannot send"))
        return ncclSystemError;
    hold_if_faulty(comm, stream);
    post(&comm->sends[peer], sendbuff, (Terms){count * TYPES[datatype].bytes, datatype, NO_OP});
    return ncclSuccess;
}

ncclResult_t ncclRecv(void *recvbuff, size_t count, ncclDataType_t datatype, int peer,
                      ncclComm_t comm, cudaStream_t stream) {
    (void)stream;
    post(&comm->receives[peer], recvbuff, (Terms){count * TYPES[datatype].bytes, datatype, NO_OP});
    return ncclSuccess;
}

ncclResult_t ncclAllReduce(const void *sendbuff, void *recvbuff, size_t count,
                           ncclDataType_t datatype, ncclRedOp_t op, ncclComm_t comm,
                           cudaStream_t stream) {
    hold_if_faulty(comm, stream);
    if (has_fault("cannot send"))
        return ncclSystemError;
    if (!TYPES[datatype].combine || op > ncclMin)
        return ncclInvalidArgument;
    Terms terms = {count * TYPES[datatype].bytes, datatype, op};
    char *parts = malloc(terms.bytes * comm->size);
    insist(parts, "there is no memory for an allreduce");
    memcpy(parts + comm->rank * terms.bytes, sendbuff, terms.bytes);
    for (int peer = 0; peer < comm->size; peer++)
        if (peer != comm->rank) {
            post(&comm->sends[peer], sendbuff, terms);
            post(&comm->receives[peer], parts + peer * terms.bytes, terms);
        }
    comm->allreduce = (Allreduce){parts, recvbuff, terms};
    return ncclInProgress;
}

ncclResult_t ncclCommAbort(ncclComm_t comm) {
    while (has_fault("never aborts"))
        pause();
    if (comm->held)
        comm->held->is_held = false;
    free(comm->allreduce.parts);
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
