#include "routes/jobs/sending.h"

#include "http/backlog.h"

#include <stdlib.h>
#include <string.h>

static pthread_mutex_t borrowers_lock = PTHREAD_MUTEX_INITIALIZER;

/* Takes `text` unless it is the job's own. */
static pencil_status lend(Job *job, const char *text, bool is_shared, int64_t length, Loan *loan) {
    HOLD(&borrowers_lock);
    pencil_status status = is_shared && job->borrowers > 0 ? PENCIL_OK : backlog_add(length);
    job->borrowers += is_shared && status == PENCIL_OK;
    if (status != PENCIL_OK) {
        free(is_shared ? NULL : (char *)text);
        return REFUSE(status, "",
                      "too many large replies are still being read; the job is kept, so get "
                      "/v1/jobs/%s shortly",
                      job->id.text);
    }
    *loan = (Loan){is_shared ? job_retain(job) : NULL, text, length};
    return PENCIL_OK;
}

pencil_status loan_open(Job *job, Loan *loan) {
    const char *shared = job_final_document(job), *text = shared ? shared : job_document(job);
    return text ? lend(job, text, shared, (int64_t)strlen(text), loan)
                : FAIL_ALLOCATION("the reply");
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

/* The document's line, and then each attachment's header and values. Spaces fill the gaps. */
static int list_parts(const char *document, const Attachments *attachments, struct iovec *parts) {
    static const char FILLING[] =
        "                                                               \n";
    _Static_assert(sizeof FILLING == ATTACHMENT_ALIGNMENT + 1, "the longest end of a line");
    size_t length = strlen(document), used = length % ATTACHMENT_ALIGNMENT;
    struct iovec *part = parts;
    *part++ = (struct iovec){(char *)document, length};
    *part++ = (struct iovec){(char *)FILLING + used, ATTACHMENT_ALIGNMENT - used};
    int64_t end = 0;
    for (Attachment *each = attachments->first; each; each = each->next) {
        *part++ = (struct iovec){(char *)FILLING, (size_t)(each->offset - end)};
        *part++ = (struct iovec){each->header, sizeof each->header};
        *part++ = (struct iovec){(void *)each->results.values, (size_t)each->bytes};
        end = each->offset + NPY_WRITTEN_BYTES + each->bytes;
    }
    return (int)(part - parts);
}

typedef struct {
    Loan loan;
    const Exchange *exchange;
    struct iovec parts[];
} Attaching;

static void stop_attaching(void *state) {
    Attaching *attaching = state;
    const Exchange *exchange = attaching->exchange;
    if (exchange->has_sent_all && exchange->status < 300 && strcmp(exchange->method, "HEAD") != 0)
        attaching->loan.job->were_attachments_sent = true;
    loan_close(&attaching->loan);
    free(attaching);
}

static pencil_status reply_attached(Exchange *exchange, int status, Job *job) {
    const Attachments *attachments = job_attachments(job);
    const char *document = job->text.document;
    size_t most_parts = 2 + 3 * (size_t)attachments->count;
    Attaching *attaching = malloc(sizeof *attaching + most_parts * sizeof *attaching->parts);
    if (!attaching)
        return FAIL_ALLOCATION("the reply");
    attaching->exchange = exchange;
    pencil_status lent =
        lend(job, document, true, (int64_t)strlen(document) + attachments->bytes, &attaching->loan);
    if (lent != PENCIL_OK) {
        free(attaching);
        return lent;
    }
    int count = list_parts(document, attachments, attaching->parts);
    return reply_parts(exchange, status, ATTACHED_TYPE, attaching->parts, count,
                       (BodySource){attaching, .close = stop_attaching});
}

pencil_status reply_document(Exchange *exchange, int status, Job *job) {
    if (job_attachments(job) && exchange_accepts(exchange, ATTACHED_TYPE))
        return reply_attached(exchange, status, job);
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
    if (!job_result_fits_json(job))
        return REFUSE(LIMIT_EXCEEDED, "Accept",
                      "the result has too many numbers for CSV; ask for " ATTACHED_TYPE);
    Sending *sending;
    TRY(start_sending(job, &sending));
    sending->table = operation->table(text_member(sending->loan.text, "result"));
    sending->pending = sending->line;
    sending->pending_length = (int64_t)table_heading(&sending->table, sending->line);
    sending->next_line = table_row;
    return reply_source(exchange, 200, CSV_TYPE, UNKNOWN_BODY_LENGTH,
                        (BodySource){sending, send_more, stop_sending});
}
