/* The SQLite file of a state directory, which several services may share. It has a rollback journal
   and short transactions, because WAL does not work on network file systems. Each service holds a
   lock on one byte of a second file for as long as it lives, which is how the others, and its
   successors, tell a job in progress from one that was cut short. For any thread. */
#ifndef PENCILD_DATABASE_H
#define PENCILD_DATABASE_H

#include "pencil_types.h"

#include <pthread.h>
#include <stdatomic.h>

typedef struct {
    pthread_mutex_t lock; /* recursive, so that a transaction can hold it */
    struct sqlite3 *sqlite;
    double patience;
} SqlConnection;

typedef struct {
    atomic_int references;
    /* The recorder has a connection of its own, so that reading goes on while a write is held up.
           A history in memory has only the first. */
    SqlConnection for_requests, for_recorder;
    int liveness_file;
    uint32_t service; /* this service's number, which no other living one has */
} Database;

/* Creates the directory and migrates the schema as needed; with NULL, nothing outlives the process.
   SQL may ask is_alive(service) of any service's number. */
pencil_status database_open(const char *directory, Database **opened);

/* The database stays open until each reference has been closed. */
Database *database_retain(Database *database);
void database_close(Database *database); /* accepts NULL */

/* Its own if it has one. */
SqlConnection *database_for_recorder(Database *database);

/* A row's columns as text, or NULL. They last until the function returns. */
typedef void (*RowFunction)(void *user, const char *const columns[]);

/* Runs one statement, with `count` texts or NULLs as ?1, ?2 and so on. `on_row` may be NULL. */
pencil_status sql_run(SqlConnection *connection, const char *sql, int count,
                      const char *const parameters[], RowFunction on_row, void *user);

/* Runs a statement that gives one number. */
pencil_status sql_number(SqlConnection *connection, const char *sql, long *number);

/* Runs `work` as one transaction, which is rolled back if it fails. */
typedef pencil_status (*Transaction)(SqlConnection *connection, void *user);
pencil_status sql_write(SqlConnection *connection, Transaction work, void *user);

#endif
