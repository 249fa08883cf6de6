/* The handlers that routes.c lists. They run on HTTP threads. */
#ifndef PENCILD_HANDLERS_H
#define PENCILD_HANDLERS_H

#include "service/service.h"

/* system.c */
pencil_status get_health(Exchange *exchange);
pencil_status get_readiness(Exchange *exchange);
pencil_status get_metrics(Exchange *exchange);
pencil_status get_specification(Exchange *exchange);
pencil_status get_cluster(Exchange *exchange);
pencil_status get_dtypes(Exchange *exchange);
pencil_status post_shutdown(Exchange *exchange);

/* decompose.c */
pencil_status post_decompose(Exchange *exchange);

/* grids.c */
pencil_status list_grids(Exchange *exchange);
pencil_status get_grid(Exchange *exchange);
pencil_status put_grid(Exchange *exchange);
pencil_status delete_grid(Exchange *exchange);

/* fields.c */
pencil_status list_fields(Exchange *exchange);
pencil_status get_field(Exchange *exchange);
pencil_status put_field(Exchange *exchange);
pencil_status delete_field(Exchange *exchange);
/* The ETag of a field with this version of its values. */
Phrase entity_tag(const Exchange *exchange, uint64_t version);

pencil_status reply_field(Exchange *exchange, const Field *field, bool created,
                          const char *warning);

/* data.c */
pencil_status get_data(Exchange *exchange);
pencil_status open_data_sink(Exchange *exchange);
pencil_status put_data(Exchange *exchange);

/* files.c */
pencil_status get_files(Exchange *exchange);

/* jobs/ */
pencil_status post_operation(Exchange *exchange);
pencil_status list_jobs(Exchange *exchange);
pencil_status delete_jobs(Exchange *exchange);
pencil_status get_job(Exchange *exchange);
pencil_status get_job_events(Exchange *exchange);
pencil_status get_job_comparison(Exchange *exchange);
pencil_status delete_job(Exchange *exchange);

#endif
