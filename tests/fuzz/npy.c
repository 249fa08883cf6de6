/* Any bytes as a .npy header. One that is accepted must survive being written and read again, and
   the array that it describes must come apart into pieces that stay inside it. */
#include "fuzz.h"

#include "arrays/indexing.h"
#include "arrays/npy.h"
#include "elements/dtype.h"

#include <string.h>

static void check_round_trip(const ArrayHeader *header) {
    char written[NPY_WRITTEN_BYTES];
    NpyHeader read;
    npy_format(header, written);
    REQUIRE(npy_parse(written, sizeof written, &read) == PENCIL_OK);
    ArrayHeader again = read.array;
    REQUIRE(again.scalar == header->scalar && again.fortran_order == header->fortran_order);
    REQUIRE(again.dimensions == header->dimensions);
    REQUIRE(memcmp(again.shape, header->shape, sizeof again.shape[0] * again.dimensions) == 0);
}

static void check_pieces(const Array *array) {
    enum { ROOM = 4096, PIECES = 8 };
    int64_t position = 0, total = array_bytes(array);
    for (int i = 0; i < PIECES && position < total; i++) {
        Piece piece = array_piece(array, position, ROOM);
        int64_t bytes = piece_bytes(&piece);
        REQUIRE(bytes > 0 && bytes <= ROOM && bytes <= total - position);
        for (int dim = 0; dim < 3; dim++)
            REQUIRE(piece.box.start[dim] + piece.box.count[dim] <= array->slice.count[dim]);
        position += bytes;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    NpyHeader header;
    if (!accepted(npy_parse((const char *)data, size, &header)))
        return 0;
    REQUIRE(header.bytes <= NPY_MAX_HEADER_BYTES);
    if (header.bytes > size)
        return 0;

    Array array;
    if (accepted(array_of_header(&(pencil_array_options){.format = PENCIL_FORMAT_NPY},
                                 &header.array, NULL, &array, &(Indexing){0}, &(Phrase){0}))) {
        check_round_trip(&header.array);
        check_pieces(&array);
    }
    return 0;
}
