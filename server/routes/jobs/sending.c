#include "routes/jobs/sending.h"

#include "http/backlog.h"

#include <stdlib.h>
#include <string.h>

static pthread_mutex_t borrowers_lock = PTHREAD_MUTEX_INITIALIZER;

pencil_status loan_open(Job *job, Loan *loan) {
    const char *shared = job_final_document(job);
    char *copy = shared ? NULL : job_document(job);
    const char *text = shared ? shared : copy;
    if (!text)
        return FAIL_ALLOCATION("the reply");
    int64_t length = (int64_t)strlen(text);
    HOLD(&borrowers_lock);
    pencil_status status = shared && job->borrowers > 0 ? PENCIL_OK : backlog_add(length);
    job->borrowers += shared && status == PENCIL_OK;
    if (status != PENCIL_OK) {
        free(copy);
        return REFUSE(status, "",
                      "too many large replies are still being read; the job is kept, so get "
                      "/v1/jobs/%s shortly",
                      job->id.text);
    }
    *loan = (Loan){shared ? job_retain(job) : NULL, text, length};
    return PENCIL_OK;
}

void loan_close(Loan *loan) {
    pthread_mutex_lock(&borrowers_lock);
    if (!loan->job || --loan->job->borrowers == 0)
        backlog_remove(loan->length);
    pthread_mutex_unlock(&borrowers_lock);
    if (!loan->job)
        free((char *)loan->text);
    job_release(loan->job);
    *loan = (Loan){0};
}

/* Sends what is `pending`, and then the lines that `next_line` makes, until one is empty. */
typedef struct Sending {
    Loan loan;
    const char *pending;
    int64_t pending_length;
    size_t (*next_line)(Table *table, char line[LONGEST_ROW]);
    Table table;
    char line[LONGEST_ROW];
} Sending;

static pencil_status send_more(void *state, char *bytes, int64_t room, int64_t *length) {
    Sending *sending = state;
    for (*length = 0; *length < room;) {
        if (sending->pending_length == 0) {
            sending->pending = sending->line;
            sending->pending_length = (int64_t)sending->next_line(&sending->table, sending->line);
        }
        int64_t taken = min64(room - *length, sending->pending_length);
        if (taken == 0)
            break;
        memcpy(bytes + *length, sending->pending, (size_t)taken);
        sending->pending += taken;
        sending->pending_length -= taken;
        *length += taken;
    }
    return PENCIL_OK;
}

static void stop_sending(void *sending) {
    loan_close(&((Sending *)sending)->loan);
    free(sending);
}

static pencil_status start_sending(Job *job, Sending **sending) {
    *sending = calloc(1, sizeof **sending);
    pencil_status status =
        *sending ? loan_open(job, &(*sending)->loan) : FAIL_ALLOCATION("the reply");
    if (status != PENCIL_OK)
        free(*sending);
    return status;
}

static size_t newline(Table *table, char line[LONGEST_ROW]) {
    (void)table;
    *line = '\n';
    return 1;
}

pencil_status reply_document(Exchange *exchange, int status, Job *job) {
    const char *final = job_final_document(job);
    /* A short one leaves in one packet with the headers. */
    if (!final || strnlen(final, LARGE_REPLY_BYTES) < LARGE_REPLY_BYTES)
        return reply_json_text(exchange, status, JSON_TYPE, job_document(job));
    Sending *sending;
    TRY(start_sending(job, &sending));
    sending->pending = sending->loan.text;
    sending->pending_length = sending->loan.length;
    sending->next_line = newline;
    return reply_source(exchange, status, JSON_TYPE, sending->loan.length + 1,
                        (BodySource){sending, send_more, stop_sending});
}

pencil_status reply_table(Exchange *exchange, Job *job, const Operation *operation) {
    Sending *sending;
    TRY(start_sending(job, &sending));
    sending->table = operation->table(text_member(sending->loan.text, "result"));
    sending->pending = sending->line;
    sending->pending_length = (int64_t)table_heading(&sending->table, sending->line);
    sending->next_line = table_row;
    return reply_source(exchange, 200, CSV_TYPE, UNKNOWN_BODY_LENGTH,
                        (BodySource){sending, send_more, stop_sending});
}
