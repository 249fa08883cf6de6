#include "base/problem.h"

#include "base/text.h"

static const struct {
    int http_status;
    const char *code, *title;
} PROBLEMS[] = {
    [PENCIL_INVALID] = {422, "invalid_value", "Invalid value"},
    [PENCIL_UNAVAILABLE] = {422, "backend_unavailable", "Backend not available"},
    [PENCIL_NO_MEMORY] = {507, "out_of_memory", "Not enough memory"},
    [PENCIL_CANCELLED] = {409, "job_cancelled", "Job cancelled"},
    [PENCIL_WRONG_RESULT] = {500, "wrong_result", "Wrong result"},
    [PENCIL_SYSTEM_ERROR] = {500, "system_error", "System error"},
    [PENCIL_CUDA_ERROR] = {500, "cuda_error", "CUDA failed"},
    [PENCIL_MPI_ERROR] = {500, "mpi_error", "MPI failed"},
    [PENCIL_NCCL_ERROR] = {500, "nccl_error", "NCCL failed"},
    [PENCIL_NVSHMEM_ERROR] = {500, "nvshmem_error", "NVSHMEM failed"},
    [PENCIL_PATH_FORBIDDEN] = {403, "path_forbidden", "Path not allowed"},
    [PENCIL_FILE_NOT_FOUND] = {404, "file_not_found", "No such file"},
    [PENCIL_DISK_FULL] = {507, "disk_full", "Not enough disk"},
    [INVALID_JSON] = {400, "invalid_json", "Not JSON"},
    [PENCIL_INVALID_NPY] = {400, "invalid_npy", "Not a readable .npy file"},
    [UNAUTHORIZED] = {401, "unauthorized", "No valid token"},
    [FOREIGN_HOST] = {403, "foreign_host", "Foreign Host"},
    [FOREIGN_ORIGIN] = {403, "foreign_origin", "Foreign Origin"},
    [ROUTE_NOT_FOUND] = {404, "route_not_found", "No such route"},
    [GRID_NOT_FOUND] = {404, "grid_not_found", "No such grid"},
    [FIELD_NOT_FOUND] = {404, "field_not_found", "No such field"},
    [JOB_NOT_FOUND] = {404, "job_not_found", "No such job"},
    [METHOD_NOT_ALLOWED] = {405, "method_not_allowed", "Method not allowed"},
    [NAME_TAKEN] = {409, "name_taken", "Name exists with other settings"},
    [GRID_IN_USE] = {409, "grid_in_use", "Grid still has fields"},
    [FIELD_CHANGED] = {409, "field_changed", "Field changed during the upload"},
    [BODY_TOO_LARGE] = {413, "body_too_large", "Body too large"},
    [CANNOT_RESUME] = {412, "cannot_resume", "Download may be of other values"},
    [BODY_ENCODED] = {415, "body_encoded", "Body compressed or wrapped"},
    [RANGE_BEYOND_END] = {416, "range_beyond_end", "Range beyond the end"},
    [PENCIL_UNREADABLE_FILE] = {422, "unreadable_file", "File cannot be read"},
    [UNKNOWN_KEY] = {422, "unknown_key", "Unknown key"},
    [REPEATED_KEY] = {422, "repeated_key", "Repeated key"},
    [MISSING_KEY] = {422, "missing_key", "Missing key"},
    [LIMIT_EXCEEDED] = {422, "limit_exceeded", "Past a limit"},
    [PENCIL_ARRAY_MISMATCH] = {422, "array_mismatch", "Array does not fit the field"},
    [VERIFY_MISMATCH] = {422, "verify_mismatch", "Field differs from the pattern"},
    [IDEMPOTENCY_KEY_REUSED] = {422, "idempotency_key_reused", "Key used for another request"},
    [INTERRUPTED] = {500, "interrupted", "Service ended during the job"},
    [QUEUE_FULL] = {503, "queue_full", "Queue full"},
    [HISTORY_UNAVAILABLE] = {503, "history_unavailable", "History not available"},
    [TOO_MANY_TRANSFERS] = {503, "too_many_transfers", "Too many transfers"},
    [SHUTTING_DOWN] = {503, "shutting_down", "Shutting down"},
    [OP_TIMEOUT] = {504, "op_timeout", "A rank made no progress"},
};

int problem_http_status(pencil_status status) {
    return PROBLEMS[status].http_status;
}

const char *problem_code(pencil_status status) {
    return PROBLEMS[status].code;
}

static void set_if_known(json_t *problem, const char *key, int64_t value) {
    if (value >= 0)
        json_object_set_new(problem, key, json_integer(value));
}

json_t *problem_json(const pencil_error *error) {
    json_t *problem =
        json_pack("{ss si so ss}", "title", PROBLEMS[error->status].title, "status",
                  problem_http_status(error->status), "detail", foreign_text_json(error->message),
                  "code", problem_code(error->status));
    if (error->param[0])
        json_object_set_new(problem, "param", foreign_text_json(error->param));
    set_if_known(problem, "rank", error->rank);
    if (problem_http_status(error->status) == 507) {
        set_if_known(problem, "bytes_needed", error->bytes_needed);
        set_if_known(problem, "bytes_free", error->bytes_free);
    }
    return problem;
}
