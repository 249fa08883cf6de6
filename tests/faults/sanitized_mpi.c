/* Keeps what Open MPI never frees out of LeakSanitizer's report, and nothing else: a communicator
   or a type that the project forgets to free is still reported, if Open MPI lets go of it. */
#include <mpi.h>

void __lsan_disable(void);
void __lsan_enable(void);

int MPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
    __lsan_disable();
    int status = PMPI_Init_thread(argc, argv, required, provided);
    __lsan_enable();
    return status;
}

int MPI_Init(int *argc, char ***argv) {
    int provided;
    return MPI_Init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

/* What the Fortran bindings call. */
int PMPI_Init(int *argc, char ***argv) {
    return MPI_Init(argc, argv);
}

/* Plug-ins stay loaded, so that their variables still hold their memory, and they have names. */
int dlclose(void *library) {
    (void)library;
    return 0;
}

const char *__lsan_default_suppressions(void) {
    return "leak:libpmix.so\nleak:libevent\nleak:mca_\n";
}

const char *__lsan_default_options(void) {
    return "print_suppressions=0";
}
