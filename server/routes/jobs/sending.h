/* Sends a job's document, whole or as a table. That of an ended job never changes, so all who read
   it share the job's own text, and a slow client costs no copy. */
#ifndef PENCILD_SENDING_H
#define PENCILD_SENDING_H

#include "http/exchange.h"
#include "operations/operation.h"

#define CSV_TYPE "text/csv; charset=utf-8"
#define ATTACHED_TYPE "application/x-json-npy" /* see request/attachments.h */

/* A document that is being sent, and counts towards the backlog. All zeros are none. */
typedef struct {
    Job *job; /* whose text it is, or NULL for a copy */
    const char *text;
    int64_t length;
} Loan;

pencil_status loan_open(Job *job, Loan *loan);
void loan_close(Loan *loan);

/* With its attachments, if it has any and the client accepts them. */
pencil_status reply_document(Exchange *exchange, int status, Job *job);
pencil_status reply_table(Exchange *exchange, Job *job, const Operation *operation);

#endif
