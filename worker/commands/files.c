/* Loads and saves in rounds. In each, every rank reads or writes one contiguous stretch of the file
   through a bounded buffer, and the executor moves the stretches to or from the pencils. */
#include "dtype.h"
#include "operations/field.h"
#include "state.h"
#include "team/clock.h"

#include <string.h>

enum {
    CPU_STRETCH_BYTES = 8 << 20,  /* stays in the cache between the file and the pencils */
    GPU_STRETCH_BYTES = 32 << 20, /* takes long against a launch */
    MOST_STRETCH_BYTES = 256 << 20,
    ROW_BYTES = 256,
    STRETCHES_IN_LIMIT = 16, /* leaves a tight memory limit to the fields */
};

typedef struct {
    pencil_context *context;
    const pencil_field *field;
    const FileArray *array;
    const pencil_observer *observer;
    bool loads;
    DataFile file;
    Piece piece; /* the current round */
    int cell_bytes;
    int parts[3];    /* how the ranks divide a round */
    int64_t span[3]; /* a round's points */
    int64_t done, total;
    Buffer *on_device, *on_host; /* the same on the CPU */
} FileTransfer;

/* A stretch is whole along the fastest axes, part of the next, and one point along the rest. */
static int64_t divide_rounds(FileTransfer *transfer, int64_t cells) {
    int ranks = transfer->context->team.size;
    int64_t stretch = 1;
    for (int i = 0; i < 3; i++) {
        int dim = transfer->piece.order[i];
        int64_t points = transfer->array->piece.box.count[dim], each = min64(points, cells);
        transfer->parts[dim] = (int)min64(ceil_div(points, each), ranks);
        transfer->span[dim] = min64(points, transfer->parts[dim] * each);
        ranks /= transfer->parts[dim];
        cells = max64(cells / points, 1);
        stretch *= each;
    }
    return stretch;
}

/* Where the file runs across the field's rows, a stretch grows until it holds a few cache lines of
   each. With one element of each, a round would take many times as long. */
static int64_t wanted_stretch_bytes(const FileTransfer *transfer) {
    const Piece *piece = &transfer->array->piece;
    int along_rows = field_spread(transfer->field).order[0];
    int64_t bytes = min64(ROW_BYTES, piece->box.count[along_rows] * transfer->cell_bytes);
    for (int i = 0; piece->order[i] != along_rows; i++)
        bytes *= piece->box.count[piece->order[i]];
    int64_t least = transfer->context->device->is_cuda ? GPU_STRETCH_BYTES : CPU_STRETCH_BYTES;
    return min64(max64(bytes, least), MOST_STRETCH_BYTES);
}

static pencil_status acquire_buffers(FileTransfer *transfer) {
    pencil_context *context = transfer->context;
    Ballot tightest = {{-context->pool.limit}};
    TRY(team_vote(&context->team, PENCIL_OK, &tightest));
    int64_t room = min64(wanted_stretch_bytes(transfer), -tightest.word[0] / STRETCHES_IN_LIMIT);
    int64_t share = ceil_div(volume(transfer->array->piece.box.count), context->team.size);
    int64_t cells = max64(1, min64(room / transfer->cell_bytes, share));
    int64_t bytes = divide_rounds(transfer, cells) * transfer->cell_bytes;
    TRY(pool_acquire(&context->pool, BUFFER_DEVICE, bytes, "the file buffer",
                     &transfer->on_device));
    if (context->device->is_cuda)
        return pool_acquire(&context->pool, BUFFER_PINNED, bytes, "the file buffer",
                            &transfer->on_host);
    transfer->on_host = transfer->on_device;
    transfer->on_host->references++;
    return PENCIL_OK;
}

static Distribution round_distribution(const FileTransfer *transfer) {
    const Piece *piece = &transfer->piece;
    Distribution spread =
        single_rank_distribution(0, piece->box, piece->order, transfer->cell_bytes);
    for (int i = 0, step = 1; i < 3; step *= transfer->parts[piece->order[i++]]) {
        spread.split[piece->order[i]].parts = transfer->parts[piece->order[i]];
        spread.rank_step[piece->order[i]] = step;
    }
    return spread;
}

/* Where the point lies in the file, in the current lane. */
static int64_t file_position(const FileTransfer *transfer, const int64_t point[3]) {
    const Box *whole = &transfer->array->piece.box;
    int64_t cell = max64(transfer->piece.lane, 0);
    for (int i = 2; i >= 0; i--) {
        int dim = transfer->piece.order[i];
        cell = cell * whole->count[dim] + point[dim] - whole->start[dim];
    }
    return transfer->array->offset + cell * transfer->cell_bytes;
}

static void swap_if_foreign(const FileTransfer *transfer, int64_t bytes) {
    if (transfer->array->big_endian)
        dtype_swap_bytes(transfer->field->settings.dtype, transfer->on_host->allocation.data,
                         bytes);
}

static pencil_status load_round(const FileTransfer *transfer, const MoveRequest *request,
                                int64_t position) {
    pencil_context *context = transfer->context;
    char *on_host = transfer->on_host->allocation.data;
    int64_t bytes = request->from.bytes;
    TRY(team_vote(&context->team, data_file_read(&transfer->file, on_host, bytes, position), NULL));
    swap_if_foreign(transfer, bytes);
    TRY(cross_bus(context, request->from.data, on_host, bytes));
    return move_piece(context, request);
}

static pencil_status save_round(const FileTransfer *transfer, const MoveRequest *request,
                                int64_t position) {
    pencil_context *context = transfer->context;
    char *on_host = transfer->on_host->allocation.data;
    int64_t bytes = request->to.bytes;
    TRY(read_into_array(context, &transfer->piece, request, on_host));
    swap_if_foreign(transfer, bytes);
    return team_vote(&context->team, data_file_write(&transfer->file, on_host, bytes, position),
                     NULL);
}

static pencil_status run_round(FileTransfer *transfer) {
    Team *team = &transfer->context->team;
    const pencil_observer *observer = transfer->observer;
    bool stops = observer->on_progress &&
                 !observer->on_progress(observer->user, transfer->done, transfer->total);
    TRY(team_vote(team, stops ? FAIL(PENCIL_CANCELLED, "the job was cancelled") : PENCIL_OK, NULL));
    transfer->done += volume(transfer->piece.box.count) * transfer->cell_bytes;
    Distribution spread = round_distribution(transfer);
    int parts[3];
    Layout mine = {0};
    if (distribution_parts(&spread, team->rank, parts))
        mine = distribution_layout(&spread, parts);
    Operand held = {.data = transfer->on_device->allocation.data,
                    .bytes = mine.bytes,
                    .buffer = transfer->on_device};
    MoveRequest request =
        piece_request(transfer->field, &transfer->piece, spread, held, transfer->loads);
    int64_t position = file_position(transfer, mine.owned.start);
    return transfer->loads ? load_round(transfer, &request, position)
                           : save_round(transfer, &request, position);
}

/* Moves the round on, in the file's order. False after the last, when it is the first again. */
static bool next_round(FileTransfer *transfer) {
    const Box *whole = &transfer->array->piece.box;
    Box *round = &transfer->piece.box;
    for (int i = 0; i < 3; i++) {
        int dim = transfer->piece.order[i];
        int64_t end = whole->start[dim] + whole->count[dim];
        bool advances = round->start[dim] + round->count[dim] < end;
        round->start[dim] = advances ? round->start[dim] + round->count[dim] : whole->start[dim];
        round->count[dim] = min64(transfer->span[dim], end - round->start[dim]);
        if (advances)
            return true;
    }
    return false;
}

static pencil_status run_rounds(FileTransfer *transfer) {
    bool is_planar = transfer->piece.lane != ALL_LANES;
    int planes = is_planar ? dtype_as_lanes(transfer->field->settings.dtype).lanes : 1;
    transfer->total = planes * volume(transfer->piece.box.count) * transfer->cell_bytes;
    if (transfer->total == 0)
        return PENCIL_OK;
    TRY(acquire_buffers(transfer));
    memcpy(transfer->piece.box.count, transfer->span, sizeof transfer->span);
    for (int plane = 0; plane < planes; plane++) {
        transfer->piece.lane = is_planar ? plane : ALL_LANES;
        do
            TRY(run_round(transfer));
        while (next_round(transfer));
    }
    return PENCIL_OK;
}

static pencil_status run_transfer(FileTransfer *transfer, const char *root) {
    Team *team = &transfer->context->team;
    if (transfer->loads) {
        TRY(data_file_open(team, root, transfer->array, &transfer->file));
        return run_rounds(transfer);
    }
    TRY(data_file_create(team, root, transfer->array, &transfer->file));
    TRY(run_rounds(transfer));
    return data_file_commit(team, &transfer->file);
}

pencil_status transfer_file(Worker *worker, const pencil_field *field, const FileArray *array,
                            bool loads, const pencil_observer *observer) {
    pencil_context *context = worker->context;
    int64_t start_ns = now_ns();
    FileTransfer transfer = {.context = context,
                             .field = field,
                             .array = array,
                             .observer = observer,
                             .loads = loads,
                             .piece = array->piece,
                             .cell_bytes = piece_cell_bytes(field, &array->piece)};
    pencil_status status = run_transfer(&transfer, worker->data_dir);
    data_file_close(&transfer.file);
    pool_release(&context->pool, transfer.on_host);
    pool_release(&context->pool, transfer.on_device);
    return status == PENCIL_OK ? context_finish(context, status, start_ns) : status;
}
