/* For tests that run on several ranks, as a user's program would, on a GPU if there is one. */
#ifndef PENCIL_TEST_SUPPORT_H
#define PENCIL_TEST_SUPPORT_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

/* A rank that merely left its test would strand the others in a collective. */
__attribute__((noreturn)) void fail_all(const char *file, int line, const char *condition);
#define EXPECT(condition) ((condition) ? (void)0 : fail_all(__FILE__, __LINE__, #condition))

typedef struct {
    const char *name;
    void (*run)(void);
} Test;
#define TEST(function)                                                                             \
    { #function, function }

/* Runs those named as arguments, or all. With --cuda, exits with 77 where there is no GPU.
   --several-gpus simulates nodes of two GPUs, joined by NCCL. Without --cuda they are stand-ins, so
   LD_LIBRARY_PATH must then name the build's stand-ins/pencil and stand-ins/nccl. */
int run_tests(int argc, char **argv, const Test *tests, int count);

/* Called first by a test that needs its ranks on one node, even with --several-gpus. */
void stay_on_one_node(void);

extern int world_rank, world_size;
extern bool on_gpu, several_gpus;
extern char scene[200]; /* printed with a failure */

/* The program's own memory and stream. Copies are queued; on the CPU all of this is immediate. */
void *device_alloc(size_t bytes, bool managed);
void device_free(void *data);
void *own_stream(void);
void upload(void *to, const void *from, size_t bytes);
void download(void *to, const void *from, size_t bytes); /* waits for the stream */

/* Keeps the stream busy for a while, so that work which ignores its order goes wrong. */
void delay_stream(void);

/* Work that is queued after the first waits for the second. */
void hold_stream(void);
void release_stream(void);

/* The legacy default stream (NULL) and this one wait for each other. */
void *ordinary_stream(void);
void copy_late(void *to, const void *from, size_t bytes, void *on_stream);
void finish_all_streams(void);

#endif
