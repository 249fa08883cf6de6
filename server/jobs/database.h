/* The SQLite file of a state directory, which several services may share. It has a rollback journal
   and short transactions, because WAL does not work on network file systems. Each service holds a
   lock on one byte of a second file for as long as it lives, which is how the others, and its
   successors, tell a job in progress from one that was cut short. For any thread. */
#ifndef PENCILD_DATABASE_H
#define PENCILD_DATABASE_H

#include "pencil_types.h"

typedef struct Database Database;
typedef struct SqlConnection SqlConnection;

/* Creates the directory and migrates the schema as needed; with NULL, nothing outlives the process.
   SQL may ask is_alive(service) of any service's number. */
pencil_status database_open(const char *directory, Database **opened);

/* The database stays open until each reference has been closed. */
Database *database_retain(Database *database);
void database_close(Database *database); /* accepts NULL */

/* The recorder has a connection of its own, so that reading goes on while a write is held up. */
SqlConnection *database_for_requests(Database *database);
SqlConnection *database_for_recorder(Database *database);

/* This service's number, which no other living one has. */
uint32_t database_service(const Database *database);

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
