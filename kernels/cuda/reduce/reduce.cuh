/* Reductions. A total is one lane of one kept cell, and its terms are the scalars along the other
   axes. A thread loads words of 8 bytes. Where totals lie side by side, a word has
   a term of each of several, and the thread keeps as many sums. Where terms do, it keeps one.

   A block takes several words of totals, as many as lie side by side in memory, and puts several
   threads on each. Where totals are too few to fill the GPU, their terms are cut into slices, and a
   second launch of the same kernel joins the slices. There are no atomics, and the order of
   operations depends only on the box and how it lies, so results repeat bit for bit. */
#ifndef PENCIL_CUDA_REDUCE_CUH
#define PENCIL_CUDA_REDUCE_CUH

#include "cuda/cuda_device.cuh"

constexpr int IN_FLIGHT = 8, WORD_BYTES = 8;

/* Steps through a box by a fixed number of points, with carries in place of divisions. */
struct Odometer {
    int64_t index[3];

    __host__ __device__ void set(const int64_t count[3], int64_t number) {
        for (int axis = 0; axis < 2; axis++) {
            int64_t rest = number < count[axis] ? 0 : number / count[axis];
            index[axis] = number - rest * count[axis];
            number = rest;
        }
        index[2] = number;
    }

    __device__ void advance(const int64_t count[3], const Odometer &step) {
        bool carry = false;
#pragma unroll
        for (int axis = 0; axis < 3; axis++) {
            index[axis] += step.index[axis] + carry;
            carry = axis < 2 && index[axis] >= count[axis];
            index[axis] -= carry ? count[axis] : 0;
        }
    }
};

/* The words of one total, in handfuls that a thread loads at once. One axis is cut into stretches,
   and each of those into IN_FLIGHT pieces. A handful takes the word at the same place in each piece
   of a stretch. With pieces of 2 words, the words belong to these handfuls:

       0 1  0 1  0 1  0 1  0 1  0 1  0 1  0 1    2 3  2 3  2 3 ...                                */
struct Terms {
    int64_t count[3], stride[3]; /* of handfuls */
    int cut_axis;
    int64_t piece_stride;
    int64_t stretch_mask;    /* of a handful's number, for that of its stretch's first; 0 if one */
    int64_t last_stretch;    /* where it begins, in words */
    int whole_pieces;        /* in that one */
    int64_t short_piece_end; /* where the next piece would end, if it began that stretch */
    int word_bytes;          /* that count in a word */
    int64_t row_bytes;       /* of terms that lie side by side along axis 0; or 0 */

    /* From a handful to its first word. Only axis 0 can have several stretches. */
    __device__ Odometer locate(Odometer at) const {
        at.index[0] += (at.index[0] & stretch_mask) * (IN_FLIGHT - 1);
        return at;
    }

    /* In the handful that has this first word. */
    __device__ int words_at(const Odometer &at) const {
        int64_t place = cut_axis == 0 ? at.index[0] : cut_axis == 1 ? at.index[1] : at.index[2];
        return place < last_stretch ? IN_FLIGHT : whole_pieces + (place < short_piece_end);
    }
};

struct ReduceTask {
    BoxCopy kept; /* from the cells to their totals */
    Terms terms;
    Odometer step;                 /* from a thread's handful to its next */
    int64_t run_totals, run_words; /* that lie side by side in the cells */
    int64_t totals, words, handfuls, slice_handfuls;
    int64_t slice_stride; /* between the results of two slices */
    int64_t groups;       /* the blocks that one slice takes */
    Seating seating;      /* a part is a word of totals, and the cells of a line share its terms */
    int lanes;
    int word_totals;   /* that one word has terms of */
    uint64_t identity; /* the total of no terms */
    uint64_t neutral;  /* a word of scalars that change no total */
    double scale;
    pencil_reduce_op op;
    pencil_scalar scalar, total;
};

pencil_status launch_reduction(Stream stream, const ReduceTask &task, int64_t slices);

#endif
