#include "routes/routes.h"

#include "dashboard/assets.h"
#include "routes/handlers.h"

static const char *operation_name(int index) {
    return OPERATIONS[index] ? OPERATIONS[index]->name : NULL;
}

const Route ROUTES[] = {
    {"GET", "/", get_dashboard, .is_public = true},
    {"GET", "/dashboard/{folder}/{file}", get_dashboard_file, .is_public = true},
    {"GET", "/healthz", get_health, .is_public = true, .is_polled = true},
    {"GET", "/readyz", get_readiness, .is_public = true, .is_polled = true},
    {"GET", "/metrics", get_metrics, .is_polled = true},
    {"GET", "/v1/openapi.yaml", .handle = get_specification},
    {"GET", "/v1/cluster", get_cluster, .is_polled = true},
    {"GET", "/v1/dtypes", .handle = get_dtypes},
    {"POST", "/v1/shutdown", post_shutdown, .takes_json = true},
    {"POST", "/v1/decompose", post_decompose, .takes_json = true},
    {"POST", "/v1/{operation}", post_operation, .takes_json = true, .choice = operation_name},

    {"GET", "/v1/grids", list_grids, .is_polled = true},
    {"GET", "/v1/grids/{name}", .handle = get_grid},
    {"PUT", "/v1/grids/{name}", put_grid, .takes_json = true},
    {"DELETE", "/v1/grids/{name}", .handle = delete_grid},

    {"GET", "/v1/fields", list_fields, .takes_query = true, .is_polled = true},
    {"GET", "/v1/fields/{name}", .handle = get_field},
    {"PUT", "/v1/fields/{name}", put_field, .takes_json = true},
    {"DELETE", "/v1/fields/{name}", .handle = delete_field},
    {"GET", "/v1/fields/{name}/data", get_data, .takes_query = true},
    {"PUT", "/v1/fields/{name}/data", put_data, open_data_sink, .takes_query = true},
    {"GET", "/v1/fields/{name}/pencils/{rank}", get_data, .takes_query = true},
    {"PUT", "/v1/fields/{name}/pencils/{rank}", put_data, open_data_sink, .takes_query = true},

    {"GET", "/v1/files", get_files, .takes_query = true},
    {"GET", "/v1/files/{path}", get_files, .takes_query = true},

    {"GET", "/v1/jobs", list_jobs, .takes_query = true, .is_polled = true},
    {"DELETE", "/v1/jobs", delete_jobs, .takes_query = true},
    {"GET", "/v1/jobs/{id}", get_job, .takes_query = true, .is_polled = true},
    {"DELETE", "/v1/jobs/{id}", .handle = delete_job},
    {"GET", "/v1/jobs/{id}/events", get_job_events, .takes_query = true, .is_polled = true},
    {"GET", "/v1/jobs/{id}/comparison", get_job_comparison, .takes_query = true},
    {0},
};
