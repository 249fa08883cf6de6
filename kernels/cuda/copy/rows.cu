/* Copies boxes whose rows are kept. Rows are cut into chunks at aligned addresses of the
   destination, and a box's chunks are numbered straight through, so that threads are equally busy
   whether a row has 16 bytes or a gigabyte. A thread issues all its loads before its first store.
   A whole chunk is stored at once, and loaded at once if the source is aligned too; otherwise it
   moves in words, the widest unit that divides every address.

   From behind a link, which takes about as long for part of a line as for a whole one, long rows
   are instead cut at the source's lines, and the stores take the misalignment. */
#include "copy.cuh"

namespace {

constexpr int THREAD_CHUNKS = 2, WHOLE_THREAD_CHUNKS = 4;
constexpr int SHORTEST_CHUNKED_RUN = 64; /* in shorter ones, most chunks would be partial */

struct RowJob {
    const char *from;
    char *to;
    int64_t from_stride[3], to_stride[3];
    Divisor run_chunks, count[2];
    uint32_t run_words, chunks;
    uint8_t word_bytes, chunk_words, thread_chunks;
    bool cuts_source; /* at its lines */
    bool ragged;      /* long rows end in sectors that nothing completes */
};

/* Words from `from` and `to` on, the first of which is number `first` of its run. */
struct Chunk {
    const char *from;
    char *to;
    int first;
};

/* Past the box's end, a chunk lies beyond its run. */
template <typename Word, int N, bool LINKED>
__device__ Chunk find_chunk(const RowJob &job, uint32_t number) {
    bool inside = number < job.chunks;
    int first = job.run_chunks.take(number) * N;
    const char *from = job.from;
    char *to = job.to;
#pragma unroll
    for (int axis = 0; axis < 3; axis++) {
        uint32_t index = axis < 2 ? job.count[axis].take(number) : number;
        from += index * job.from_stride[axis];
        to += index * job.to_stride[axis];
    }
    if (LINKED && job.cuts_source)
        first -= (uintptr_t)from % LINE_BYTES / sizeof(Word);
    else
        first -= (uintptr_t)to / sizeof(Word) % N;
    int64_t offset = (int64_t)first * sizeof(Word);
    return {from + offset, to + offset, inside ? first : (int)job.run_words};
}

__device__ bool has_word(const RowJob &job, const Chunk &chunk, int word) {
    return (uint32_t)(chunk.first + word) < job.run_words;
}

template <int N> __device__ bool is_whole(const RowJob &job, const Chunk &chunk) {
    return has_word(job, chunk, 0) && has_word(job, chunk, N - 1);
}

template <typename Word, int N>
__device__ void prefetch_ends(const RowJob &job, const Chunk &chunk) {
    int words_left = (int)job.run_words - chunk.first;
    if (chunk.first <= 0)
        prefetch_if_partial(chunk.to - chunk.first * (int)sizeof(Word));
    if (words_left > 0 && words_left <= N)
        prefetch_if_partial(chunk.to + words_left * (int)sizeof(Word));
}

template <typename Word, int N>
__device__ void load(const RowJob &job, Reader reader, const Chunk &chunk, Vector<Word, N> &data) {
    if constexpr (N > 1 && sizeof data == VECTOR_BYTES) {
        if (is_whole<N>(job, chunk) && (uintptr_t)chunk.from % VECTOR_BYTES == 0) {
            data = reader.load<Vector<Word, N>>(chunk.from);
            return;
        }
    }
#pragma unroll
    for (int word = 0; word < N; word++)
        if (has_word(job, chunk, word))
            data.at[word] = reader.load<Word>(chunk.from + word * sizeof(Word));
}

template <typename Word, int N, bool LINKED>
__device__ void store(const RowJob &job, const Chunk &chunk, const Vector<Word, N> &data) {
    if (is_whole<N>(job, chunk) && (!LINKED || (uintptr_t)chunk.to % sizeof data == 0)) {
        *(Vector<Word, N> *)chunk.to = data;
    } else if (N > 1) {
#pragma unroll
        for (int word = 0; word < N; word++)
            if (has_word(job, chunk, word))
                ((Word *)chunk.to)[word] = data.at[word];
    }
}

template <typename Word, int N, bool LINKED, bool IS_WHOLE = false>
__device__ void copy_chunks(const RowJob &job, Reader reader, uint32_t block) {
    constexpr int CHUNKS = IS_WHOLE ? WHOLE_THREAD_CHUNKS : THREAD_CHUNKS;
    uint32_t first = block * job.thread_chunks * BLOCK_THREADS + threadIdx.x;
    Chunk chunks[CHUNKS];
    Vector<Word, N> data[CHUNKS];
#pragma unroll
    for (int i = 0; i < CHUNKS; i++) {
        chunks[i] = find_chunk<Word, N, LINKED>(job, i == 0 || IS_WHOLE || i < job.thread_chunks
                                                         ? first + i * BLOCK_THREADS
                                                         : job.chunks);
        load(job, reader, chunks[i], data[i]);
    }
#pragma unroll
    for (int i = 0; i < CHUNKS && !IS_WHOLE && job.ragged; i++)
        prefetch_ends<Word, N>(job, chunks[i]);
#pragma unroll
    for (int i = 0; i < CHUNKS; i++)
        store<Word, N, LINKED>(job, chunks[i], data[i]);
}

template <typename Word, bool LINKED>
__device__ void copy_words(const RowJob &job, Reader reader, uint32_t block) {
    constexpr int N = sizeof(Word) < 4 ? 4 : VECTOR_BYTES / sizeof(Word);
    if (N == 1 || job.chunk_words == 1)
        copy_chunks<Word, 1, LINKED>(job, reader, block);
    else
        copy_chunks<Word, N, LINKED>(job, reader, block);
}

/* LINKED if any job cuts its source. Local copies would lose a few percent by asking. */
template <int JOBS, bool LINKED>
__global__ void __launch_bounds__(BLOCK_THREADS)
    row_kernel(const __grid_constant__ Batch<RowJob, JOBS> batch) {
    int index;
    uint32_t block;
    if (!batch.locate(index, block))
        return;
    const RowJob &job = batch.jobs[index];
    Reader reader(batch.streaming);
    switch (job.word_bytes) {
    case 1:
        return copy_words<uint8_t, LINKED>(job, reader, block);
    case 2:
        return copy_words<uint16_t, LINKED>(job, reader, block);
    case 4:
        return copy_words<uint32_t, LINKED>(job, reader, block);
    case 8:
        return copy_words<uint64_t, LINKED>(job, reader, block);
    default:
        return copy_words<uint4, LINKED>(job, reader, block);
    }
}

/* For a large copy of aligned rows. Having a kernel to itself, it has the registers to keep more
   loads in flight, which matters to a rank that has only a part of the GPU. */
template <int JOBS>
__global__ void __launch_bounds__(BLOCK_THREADS)
    whole_row_kernel(const __grid_constant__ Batch<RowJob, JOBS> batch) {
    int index;
    uint32_t block;
    if (batch.locate(index, block))
        copy_chunks<uint4, 1, false, true>(batch.jobs[index], Reader(batch.streaming), block);
}

bool is_large_and_whole(const RowJob &job, int jobs) {
    return job.word_bytes == VECTOR_BYTES && job.thread_chunks == THREAD_CHUNKS && !job.ragged &&
           !job.cuts_source && (int64_t)job.chunks * VECTOR_BYTES * jobs >= STREAMING_BYTES;
}

RowJob plan_rows(const RunCopy &box, bool has_gaps) {
    RowJob job;
    job.from = box.from;
    job.to = box.to;
    job.word_bytes = box.word_bytes();
    job.run_words = (uint32_t)(box.run_bytes / job.word_bytes);
    bool chunked = box.run_bytes >= SHORTEST_CHUNKED_RUN;
    job.chunk_words = chunked ? (int)min64(4, VECTOR_BYTES / job.word_bytes) : 1;
    /* Where every run has a line of its own, more of them in flight only crowd L2. */
    bool scattered = !chunked && box.to_stride[0] >= LINE_BYTES;
    job.thread_chunks = scattered ? 1 : THREAD_CHUNKS;
    uint64_t start_bits = (uintptr_t)box.to, source_bits = (uintptr_t)box.from;
    for (int axis = 0; axis < 3; axis++) {
        job.from_stride[axis] = box.from_stride[axis];
        job.to_stride[axis] = box.to_stride[axis];
        start_bits |= box.to_stride[axis];
        source_bits |= box.from_stride[axis];
    }
    job.ragged = chunked && has_gaps && (start_bits | box.run_bytes) % SECTOR_BYTES != 0;
    int chunk_bytes = job.chunk_words * job.word_bytes;
    job.cuts_source = box.is_remote && box.run_bytes >= 2 * LINE_BYTES;
    int unit = job.cuts_source ? LINE_BYTES : chunk_bytes;
    int longest_lead = unit - common_alignment(job.cuts_source ? source_bits : start_bits, unit);
    job.run_chunks = Divisor::of(round_up(longest_lead + box.run_bytes, unit) / chunk_bytes);
    job.count[0] = Divisor::of(box.count[0]);
    job.count[1] = Divisor::of(box.count[1]);
    job.chunks = (uint32_t)(job.run_chunks.value * volume(box.count));
    return job;
}

/* Whether a gap lies between the rows that boxes[index] forms with the boxes that abut it. */
bool has_gaps(const RunCopy *boxes, int count, int index) {
    auto abuts_next = [&](int i) { return boxes[i].to + boxes[i].run_bytes == boxes[i + 1].to; };
    int first = index, last = index;
    while (first > 0 && abuts_next(first - 1))
        first--;
    while (last + 1 < count && abuts_next(last))
        last++;
    return boxes[last].to + boxes[last].run_bytes - boxes[first].to < boxes[index].to_stride[0];
}

/* Flat boxes of short runs that lie evenly spaced in the same rows, like the two sides of a halo or
   the lanes of a vector, become one box with a further axis, so that one warp serves a sector's
   neighbours. Its source stride may be negative. Returns how many boxes `zipped` stands for. */
int zip(const RunCopy *boxes, int count, RunCopy &zipped) {
    const RunCopy &first = boxes[0];
    zipped = first;
    if (count == 1 || first.run_bytes >= SHORTEST_CHUNKED_RUN || first.count[2] > 1)
        return 1;
    int64_t from_step = (intptr_t)boxes[1].from - (intptr_t)first.from;
    int64_t to_step = (intptr_t)boxes[1].to - (intptr_t)first.to;
    int64_t most = MAX_BOX_WORDS / first.bytes(), taken = 1;
    for (; taken < min64(count, most) && taken * to_step < first.to_stride[0]; taken++) {
        RunCopy expected = first;
        expected.from += taken * from_step;
        expected.to += taken * to_step;
        if (memcmp(&expected, &boxes[taken], offsetof(BoxCopy, is_remote)) != 0 ||
            boxes[taken].run_bytes != first.run_bytes)
            break;
    }
    if (taken > 1)
        (BoxCopy &)zipped = {first.from,
                             first.to,
                             {taken, first.count[0], first.count[1]},
                             {from_step, first.from_stride[0], first.from_stride[1]},
                             {to_step, first.to_stride[0], first.to_stride[1]},
                             first.is_remote,
                             first.is_one_of_many};
    return (int)taken;
}

template <int JOBS> pencil_status launch_rows(Start start, const RunCopy *boxes, int count) {
    Batch<RowJob, JOBS> batch;
    bool is_linked = false, is_whole = true;
    for (int i = 0; i < count; i++) {
        RowJob &job = batch.jobs[i];
        job = plan_rows(boxes[i], has_gaps(boxes, count, i));
        is_linked |= job.cuts_source;
        is_whole &= is_large_and_whole(job, count);
    }
    for (int i = 0; i < count; i++) {
        RowJob &job = batch.jobs[i];
        job.thread_chunks = is_whole ? WHOLE_THREAD_CHUNKS : job.thread_chunks;
        batch.blocks[i] = (uint32_t)ceil_div(job.chunks, job.thread_chunks * BLOCK_THREADS);
    }
    Grid grid = batch.deal(boxes, count);
    auto kernel = is_whole    ? whole_row_kernel<JOBS>
                  : is_linked ? row_kernel<JOBS, true>
                              : row_kernel<JOBS, false>;
    return launch(kernel, "the row copy kernel", batch.start_as(start), grid, batch);
}

template <int JOBS> pencil_status preload_kernels() {
    TRY(preload(whole_row_kernel<JOBS>));
    TRY(preload(row_kernel<JOBS, false>));
    return preload(row_kernel<JOBS, true>);
}

} // namespace

pencil_status copy_rows(Start start, const RunCopy *boxes, int count) {
    RunCopy zipped[MOST_ROW_JOBS];
    int jobs = 0;
    for (int i = 0; i < count; jobs++)
        i += zip(boxes + i, count - i, zipped[jobs]);
    if (jobs > BATCH_JOBS)
        return launch_rows<MOST_ROW_JOBS>(start, zipped, jobs);
    return jobs <= FEW_JOBS ? launch_rows<FEW_JOBS>(start, zipped, jobs)
                            : launch_rows<BATCH_JOBS>(start, zipped, jobs);
}

pencil_status preload_row_kernel() {
    TRY(preload_kernels<FEW_JOBS>());
    TRY(preload_kernels<BATCH_JOBS>());
    return preload_kernels<MOST_ROW_JOBS>();
}
