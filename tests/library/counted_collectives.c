/* Stands between the libraries and MPI, through its profiling interface. */
#include "counted_collectives.h"

#include <mpi.h>

int collectives_made;

#define COUNT(name, parameters, ...)                                                               \
    int name parameters {                                                                          \
        collectives_made++;                                                                        \
        return P##name(__VA_ARGS__);                                                               \
    }

/* clang-format off */
COUNT(MPI_Barrier, (MPI_Comm c), c)
COUNT(MPI_Ibarrier, (MPI_Comm c, MPI_Request *r), c, r)
COUNT(MPI_Bcast, (void *d, int n, MPI_Datatype t, int root, MPI_Comm c), d, n, t, root, c)
COUNT(MPI_Ibcast, (void *d, int n, MPI_Datatype t, int root, MPI_Comm c, MPI_Request *r),
      d, n, t, root, c, r)
COUNT(MPI_Allreduce, (const void *a, void *b, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c),
      a, b, n, t, o, c)
COUNT(MPI_Iallreduce, (const void *a, void *b, int n, MPI_Datatype t, MPI_Op o, MPI_Comm c,
      MPI_Request *r), a, b, n, t, o, c, r)
COUNT(MPI_Ireduce, (const void *a, void *b, int n, MPI_Datatype t, MPI_Op o, int root, MPI_Comm c,
      MPI_Request *r), a, b, n, t, o, root, c, r)
COUNT(MPI_Iallgather, (const void *a, int n, MPI_Datatype t, void *b, int m, MPI_Datatype u,
      MPI_Comm c, MPI_Request *r), a, n, t, b, m, u, c, r)
COUNT(MPI_Ialltoall, (const void *a, int n, MPI_Datatype t, void *b, int m, MPI_Datatype u,
      MPI_Comm c, MPI_Request *r), a, n, t, b, m, u, c, r)
COUNT(MPI_Comm_split, (MPI_Comm c, int color, int key, MPI_Comm *d), c, color, key, d)
/* clang-format on */
