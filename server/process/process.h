/* The life of the process. Every rank starts here; rank 0 then serves HTTP, and runs on its main
   thread what the HTTP threads queue. */
#ifndef PENCILD_PROCESS_H
#define PENCILD_PROCESS_H

/* All of main(). */
int process_main(int argc, char **argv);

#endif
