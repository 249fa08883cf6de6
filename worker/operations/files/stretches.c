#include "stretches.h"

#include "operations/load.h"
#include "piece.h"

#include <string.h>

enum {
    CPU_STRETCH_BYTES = 8 << 20,  /* stays in the cache between the file and the pencils */
    GPU_STRETCH_BYTES = 32 << 20, /* takes long against a launch */
    MOST_STRETCH_BYTES = 256 << 20,
    ROW_BYTES = 256,
    STRETCHES_IN_LIMIT = 16, /* leaves a tight memory limit to the fields */
    /* Where the fields have left no room for a stretch: one beyond the limit, and the last resort
       on a device that is itself full. */
    OVERDRAWN_STRETCH_BYTES = 8 << 20,
    LEAST_STRETCH_BYTES = 128 << 10,
};

typedef struct {
    pencil_context *context;
    const pencil_field *field;
    OpenArray *open;
    FileProgress *progress;
    bool loads;
    Slice in_file;
    int64_t grain[3];    /* the array's points that one rank should read together */
    int64_t phase[3];    /* how far into a grain its first point lies */
    const Load *load;    /* NULL in a save */
    int planes_together; /* that one grain holds */
    bool cuts_grains;    /* which the file has to decode whole; see run_large_grains() */
    Box region;          /* of the array, that the rounds go through */
    int first_rank;      /* that has a stretch in a round */
    Piece round;
    int64_t each[3];             /* a stretch's points */
    int parts[3];                /* and a round's stretches */
    Buffer *on_device, *on_host; /* the same on the CPU */
} Transfer;

static const Array *array_of(const Transfer *transfer) {
    return &transfer->round.array;
}

/* To the `cells` that there is room for. */
static void shrink_grain(const Transfer *transfer, int64_t cells, int64_t grain[3]) {
    for (int dim = 0; dim < 3; dim++)
        grain[dim] = min64(transfer->grain[dim], array_of(transfer)->slice.count[dim]);
    for (int i = 2; i >= 0; i--) {
        int dim = array_of(transfer)->order[i];
        grain[dim] = max64(1, min64(grain[dim], cells / (volume(grain) / grain[dim])));
    }
}

/* Counted in grains, a stretch is whole along the fastest axes, part of the next, and one along
   the rest. Returns its points. */
static int64_t divide_rounds(Transfer *transfer, int64_t cells) {
    const Array *array = array_of(transfer);
    int ranks = transfer->context->team.size;
    int64_t grain[3], grains[3];
    shrink_grain(transfer, cells, grain);
    for (int dim = 0; dim < 3; dim++)
        grains[dim] = ceil_div(array->slice.count[dim], grain[dim]);
    int64_t room = min64(cells / volume(grain), ceil_div(volume(grains), ranks));
    for (int i = 0; i < 3; i++) {
        int dim = array->order[i];
        int64_t each = min64(grains[dim], room);
        transfer->parts[dim] = (int)min64(ceil_div(grains[dim], each), ranks);
        transfer->each[dim] = min64(each * grain[dim], array->slice.count[dim]);
        ranks /= transfer->parts[dim];
        room = max64(room / grains[dim], 1);
    }
    return volume(transfer->each);
}

/* Where the file runs across the field's rows, a stretch grows until it holds a few cache lines of
   each. With one element of each, a round would take many times as long. */
static int64_t wanted_stretch_bytes(const Transfer *transfer) {
    const Array *array = array_of(transfer);
    int along_rows = field_spread(transfer->field).order[0];
    int64_t bytes = min64(ROW_BYTES, array->slice.count[along_rows] * array_cell_bytes(array));
    for (int i = 0; array->order[i] != along_rows; i++)
        bytes *= array->slice.count[array->order[i]];
    int64_t grain[3];
    shrink_grain(transfer, MOST_STRETCH_BYTES, grain);
    bool is_kept_by_decoder = transfer->loads && transfer->open->stored->is_compressed &&
                              load_grains(transfer->load) == 1;
    if (!is_kept_by_decoder) /* fresh memory for a second copy would only cost time */
        bytes = max64(bytes, volume(grain) * array_cell_bytes(array));
    int64_t least = transfer->context->device->is_cuda ? GPU_STRETCH_BYTES : CPU_STRETCH_BYTES;
    return min64(max64(bytes, least), MOST_STRETCH_BYTES);
}

static void release_buffers(Transfer *transfer) {
    pool_release(&transfer->context->pool, transfer->on_host);
    pool_release(&transfer->context->pool, transfer->on_device);
    transfer->on_host = transfer->on_device = NULL;
}

static pencil_status try_buffers(Transfer *transfer, int64_t room) {
    pencil_context *context = transfer->context;
    int cell_bytes = array_cell_bytes(array_of(transfer));
    int64_t bytes = divide_rounds(transfer, max64(1, room / cell_bytes)) * cell_bytes;
    release_buffers(transfer);
    TRY(pool_acquire(&context->pool, BUFFER_DEVICE, bytes, "the file buffer",
                     &transfer->on_device));
    if (context->device->is_cuda)
        return pool_acquire(&context->pool, BUFFER_PINNED, bytes, "the file buffer",
                            &transfer->on_host);
    transfer->on_host = transfer->on_device;
    transfer->on_host->references++;
    return PENCIL_OK;
}

static pencil_status acquire_buffers(Transfer *transfer) {
    pencil_context *context = transfer->context;
    Ballot tightest = {{-context->pool.limit}};
    TRY(team_vote(&context->team, PENCIL_OK, &tightest));
    int64_t room = min64(wanted_stretch_bytes(transfer), -tightest.word[0] / STRETCHES_IN_LIMIT);
    pencil_status status = try_buffers(transfer, room);
    overdraft_open(context, OVERDRAWN_STRETCH_BYTES);
    if (status == PENCIL_NO_MEMORY)
        status = try_buffers(transfer, min64(room, OVERDRAWN_STRETCH_BYTES));
    if (status == PENCIL_NO_MEMORY)
        status = try_buffers(transfer, min64(room, LEAST_STRETCH_BYTES));
    TRY(status);
    /* One rank's pencil may hold all of a round, and send that through its workspaces. */
    overdraft_open(context, transfer->on_device->charged * context->team.size);
    return PENCIL_OK;
}

/* Every stretch but the last along an axis is full, so that none begins inside a grain. */
static Distribution round_distribution(const Transfer *transfer) {
    const Array *array = array_of(transfer);
    Distribution spread = single_rank_distribution(transfer->first_rank, transfer->round.box,
                                                   array->order, array_cell_bytes(array));
    for (int i = 0, step = 1; i < 3; i++) {
        int dim = array->order[i];
        Split *split = &spread.split[dim];
        split->parts = (int)ceil_div(split->points, transfer->each[dim]);
        split->shared = split->parts * transfer->each[dim];
        spread.rank_step[dim] = step;
        step *= split->parts;
    }
    return spread;
}

pencil_status report_progress(const FileProgress *progress) {
    const pencil_observer *observer = progress->observer;
    bool stops = observer && observer->on_progress &&
                 !observer->on_progress(observer->user, progress->done, progress->total);
    return stops ? FAIL(PENCIL_CANCELLED, "the job was cancelled") : PENCIL_OK;
}

static pencil_status read_file_box(OpenArray *open, const FileBox *box) {
    return format_row(open->stored->format)->read_box(open, box);
}

static pencil_status run_round(Transfer *transfer) {
    Team *team = &transfer->context->team;
    TRY(team_vote(team, report_progress(transfer->progress), NULL));
    HeldPiece held = {
        .piece = &transfer->round,
        .spread = round_distribution(transfer),
        .held = {.data = transfer->on_device->allocation.data, .buffer = transfer->on_device},
        .on_host = transfer->on_host->allocation.data};
    int parts[3];
    Layout mine = {0};
    if (distribution_parts(&held.spread, team->rank, parts))
        mine = distribution_layout(&held.spread, parts);
    held.held.bytes = mine.bytes;
    FileBox box = {slice_within(&transfer->in_file, mine.owned), transfer->round.first_plane,
                   held.on_host};
    if (transfer->loads) {
        TRY(team_vote(team, mine.bytes > 0 ? read_file_box(transfer->open, &box) : PENCIL_OK,
                      NULL));
        array_swap_bytes(array_of(transfer), box.bytes, mine.bytes);
        return piece_write(transfer->field, &held);
    }
    TRY(piece_read(transfer->field, &held));
    array_swap_bytes(array_of(transfer), box.bytes, mine.bytes);
    return team_vote(team, mine.bytes > 0 ? write_plain_box(transfer->open, &box) : PENCIL_OK,
                     NULL);
}

/* A slice that begins inside a grain has a short first round, which ends with that grain. */
static void place_round(Transfer *transfer, int dim, int64_t start) {
    int64_t points = transfer->region.start[dim] + transfer->region.count[dim];
    int64_t count = transfer->parts[dim] * transfer->each[dim];
    if (start == 0 && transfer->phase[dim] > 0 && transfer->each[dim] < points)
        count = min64(count, transfer->grain[dim] - transfer->phase[dim]);
    transfer->round.box.start[dim] = start;
    transfer->round.box.count[dim] = min64(count, points - start);
}

/* Moves the round on, in the file's order. False after the last, when it is the first again. */
static bool next_round(Transfer *transfer) {
    for (int i = 0; i < 3; i++) {
        int dim = array_of(transfer)->order[i];
        int64_t end = transfer->round.box.start[dim] + transfer->round.box.count[dim];
        bool advances = end < transfer->region.start[dim] + transfer->region.count[dim];
        place_round(transfer, dim, advances ? end : transfer->region.start[dim]);
        if (advances)
            return true;
    }
    return false;
}

static pencil_status run_region(Transfer *transfer, Box region, int first_plane) {
    Piece *round = &transfer->round;
    int end = (int)min64(first_plane + transfer->planes_together, array_planes(&round->array));
    transfer->region = region;
    for (int dim = 0; dim < 3; dim++)
        place_round(transfer, dim, region.start[dim]);
    do
        for (round->first_plane = first_plane; round->first_plane < end; round->first_plane++) {
            TRY(run_round(transfer));
            transfer->progress->done += piece_bytes(round);
        }
    while (next_round(transfer));
    return PENCIL_OK;
}

/* Compressed chunks that are more than a stretch. The ranks' decoders take one each, all at once,
   and keep it. Then each in turn hands its own over, in rounds in which it alone has a stretch. */
static pencil_status run_large_grains(Transfer *transfer, int first_plane) {
    Team *team = &transfer->context->team;
    const Load *load = transfer->load;
    int64_t grains = load_grains(load);
    for (int64_t first = 0; first < grains; first += team->size) {
        TRY(team_vote(team, report_progress(transfer->progress), NULL));
        pencil_status status = PENCIL_OK;
        if (first + team->rank < grains) {
            Box corner = load_grain(load, first + team->rank);
            corner.count[0] = corner.count[1] = corner.count[2] = 1;
            FileBox box = {slice_within(&transfer->in_file, corner), first_plane,
                           transfer->on_host->allocation.data};
            status = read_file_box(transfer->open, &box);
        }
        TRY(team_vote(team, status, NULL));
        for (int rank = 0; rank < team->size && first + rank < grains; rank++) {
            transfer->first_rank = rank;
            TRY(run_region(transfer, load_grain(load, first + rank), first_plane));
        }
    }
    return PENCIL_OK;
}

static pencil_status run_rounds(Transfer *transfer) {
    const Array *array = array_of(transfer);
    TRY(acquire_buffers(transfer));
    Box all = {0};
    for (int dim = 0; dim < 3; dim++) {
        all.count[dim] = array->slice.count[dim];
        transfer->cuts_grains |= transfer->loads && transfer->open->stored->is_compressed &&
                                 transfer->each[dim] < min64(transfer->grain[dim], all.count[dim]);
    }
    transfer->open->keeps_chunks = transfer->cuts_grains || transfer->planes_together > 1;
    for (int dim = 0; dim < 3 && transfer->cuts_grains; dim++) {
        transfer->parts[dim] = 1;
        transfer->phase[dim] = 0;
    }
    for (int plane = 0; plane < array_planes(array); plane += transfer->planes_together)
        TRY(transfer->cuts_grains ? run_large_grains(transfer, plane)
                                  : run_region(transfer, all, plane));
    return PENCIL_OK;
}

static pencil_status run_transfer(Transfer *transfer) {
    if (array_bytes(array_of(transfer)) == 0)
        return PENCIL_OK;
    transfer->context = transfer->field->context;
    transfer->round.planes = 1;
    pencil_status status = run_rounds(transfer);
    release_buffers(transfer);
    return overdraft_close(transfer->context, status);
}

pencil_status load_stretches(const pencil_field *field, OpenArray *open, const Load *load,
                             FileProgress *progress) {
    Transfer transfer = {.field = field,
                         .open = open,
                         .progress = progress,
                         .loads = true,
                         .load = load,
                         .planes_together = load->grain_planes,
                         .in_file = load->slice,
                         .round.array = load->whole};
    transfer.round.array.slice = slice_of_all(load->slice.count);
    for (int dim = 0; dim < 3; dim++) {
        int64_t stride = load->slice.stride[dim];
        transfer.grain[dim] = ceil_div(load->grain[dim], stride);
        transfer.phase[dim] = load->slice.start[dim] % load->grain[dim] / stride;
    }
    return run_transfer(&transfer);
}

pencil_status save_stretches(const pencil_field *field, OpenArray *open, const Array *array,
                             FileProgress *progress) {
    Transfer transfer = {.field = field,
                         .open = open,
                         .progress = progress,
                         .in_file = open->whole->slice,
                         .grain = {1, 1, 1},
                         .planes_together = 1,
                         .round.array = *array};
    return run_transfer(&transfer);
}

pencil_status share_file(Team *team, DataFile *file, pencil_status on_rank_0) {
    TRY(team_vote(team, on_rank_0, NULL));
    pencil_status status = team_broadcast(team, team->all, 0, &file->is, sizeof file->is);
    if (status == PENCIL_OK && team->rank != 0)
        status = data_file_join(file, team->node_members[0] == 0);
    return team_vote(team, status, NULL);
}

uint64_t file_fingerprint(const pencil_file *file, uint64_t so_far) {
    const int64_t place[] = {file->offset, file->record};
    so_far = fingerprint(FINGERPRINT(so_far, place), file->path, strlen(file->path));
    return fingerprint(so_far, file->dataset, file->dataset ? strlen(file->dataset) : 0);
}
