/* The jobs as a collection: listing, and deleting. */
#include "routes/handlers.h"
#include "routes/jobs/filter.h"

#include <stdlib.h>

enum { DEFAULT_PAGE = 100, LARGEST_PAGE = 1000, LARGEST_OFFSET = 100000 };

typedef struct {
    Scheduler *scheduler;
    Filter filter;
    int offset, limit;
    JobIds found; /* from the newest to one past the page */
} Page;

static pencil_status decode_page(const Exchange *exchange, Page *page) {
    *page = (Page){.scheduler = &exchange->service->scheduler, .limit = DEFAULT_PAGE};
    Reader reader = exchange_query(exchange);
    read_key(&reader, "offset", INTEGER(int, 0, LARGEST_OFFSET), &page->offset);
    read_key(&reader, "limit", INTEGER(int, 1, LARGEST_PAGE), &page->limit);
    read_filter(&reader, &page->filter);
    return reader_finish(&reader);
}

static pencil_status print_page(FILE *out, const void *subject) {
    const Page *page = subject;
    int end = page->offset + page->limit;
    const char *separator = "";
    fputs("{\"jobs\":[", out);
    for (int i = page->offset; i < min64(end, page->found.count); i++) {
        FREED char *job = NULL;
        TRY(scheduler_listing(page->scheduler, page->found.ids[i].text, &job));
        if (job) {
            fprintf(out, "%s%s", separator, job);
            separator = ",";
        }
    }
    if (page->found.count > end)
        fprintf(out, "],\"next\":\"%s\"}\n", page->found.ids[end - 1].text);
    else
        fputs("],\"next\":null}\n", out);
    return PENCIL_OK;
}

pencil_status list_jobs(Exchange *exchange) {
    Page page;
    TRY(decode_page(exchange, &page));
    pencil_status status = scheduler_list(page.scheduler, &page.filter.terms,
                                          page.offset + page.limit + 1, &page.found);
    if (status == PENCIL_OK)
        status = reply_printed(exchange, 200, JSON_TYPE, print_page, &page);
    free(page.found.ids);
    return status;
}

pencil_status delete_jobs(Exchange *exchange) {
    Filter filter;
    Reader reader = exchange_query(exchange);
    read_deletion_filter(&reader, &filter);
    TRY(reader_finish(&reader));
    int64_t deleted = 0;
    TRY(scheduler_delete(&exchange->service->scheduler, &filter.terms, &deleted));
    return reply_json(exchange, 200, json_pack("{sI}", "deleted", (json_int_t)deleted));
}
