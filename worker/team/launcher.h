/* What the program that started the ranks says of them in their environment. MPI cannot tell a
   rank about those outside its communicator without their help, nor that it was started wrongly. */
#ifndef PENCIL_LAUNCHER_H
#define PENCIL_LAUNCHER_H

typedef struct {
    const char *variable; /* that gave `ranks`; NULL if no launcher is known */
    int ranks;
    int host_rank, host_ranks; /* among all ranks on this machine; 0 ranks if it does not say */
} Launch;

Launch launch_from_environment(void);

#endif
