/* The header is the signature, the count of records, and lists of dimensions, attributes and
   variables, all big-endian and padded to 4 bytes. Its versions differ in the numbers' widths. */
#include "classic_header.h"

#include "base/integers.h"
#include "files/hdf5_messages.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

enum { WORD_BYTES = 4 };

typedef struct {
    FILE *stream;
    int64_t file_bytes;
    int count_bytes, offset_bytes;
    int64_t *lengths, dimensions; /* a length of 0 is the records' */
    bool is_damaged;              /* from then on, every number is 0 */
} Header;

typedef struct {
    ClassicPlace *places;
    int64_t count, record_bytes;
} Variables;

static int64_t read_number(Header *header, int bytes) {
    uint64_t number = 0;
    for (int i = 0; i < bytes; i++) {
        int byte = getc(header->stream);
        header->is_damaged |= byte == EOF;
        number = number << 8 | (uint8_t)byte;
    }
    header->is_damaged |= number > INT64_MAX / 16;
    return header->is_damaged ? 0 : (int64_t)number;
}

/* Of things that are in the header, so that there cannot be more of them than bytes. */
static int64_t read_count(Header *header) {
    int64_t count = read_number(header, header->count_bytes);
    header->is_damaged |= count > header->file_bytes;
    return header->is_damaged ? 0 : count;
}

static void skip(Header *header, int64_t bytes) {
    header->is_damaged |= fseeko(header->stream, round_up(bytes, WORD_BYTES), SEEK_CUR) != 0;
}

static int64_t read_list_length(Header *header) {
    read_number(header, WORD_BYTES); /* what it lists */
    return read_count(header);
}

static int read_type_bytes(Header *header) {
    static const int BYTES[] = {0, 1, 1, 2, 4, 4, 8, 1, 2, 4, 8, 8};
    int64_t type = read_number(header, WORD_BYTES);
    header->is_damaged |= type >= COUNT_OF(BYTES);
    return header->is_damaged ? 0 : BYTES[type];
}

static void skip_attributes(Header *header) {
    for (int64_t left = read_list_length(header); left > 0 && !header->is_damaged; left--) {
        skip(header, read_count(header));
        int each = read_type_bytes(header);
        skip(header, each * read_count(header));
    }
}

static void read_dimensions(Header *header) {
    header->dimensions = read_list_length(header);
    header->lengths = calloc((size_t)header->dimensions + 1, sizeof *header->lengths);
    header->is_damaged |= !header->lengths;
    for (int64_t i = 0; i < header->dimensions && !header->is_damaged; i++) {
        skip(header, read_count(header));
        header->lengths[i] = read_number(header, header->count_bytes);
    }
}

/* Returns whether it has a part in each record. */
static bool read_variable(Header *header, ClassicPlace *place) {
    skip(header, read_count(header));
    bool has_records = false;
    int64_t points = 1;
    for (int64_t left = read_count(header); left > 0 && !header->is_damaged; left--) {
        int64_t id = read_count(header), length = id < header->dimensions ? header->lengths[id] : 1;
        has_records |= length == 0;
        header->is_damaged |=
            __builtin_mul_overflow(points, max64(length, 1), &points) || points > INT64_MAX / 16;
    }
    skip_attributes(header);
    place->bytes = read_type_bytes(header) * points;
    skip(header, header->count_bytes); /* those bytes again, unless they are too many */
    place->start = read_number(header, header->offset_bytes);
    return has_records;
}

static void read_variables(Header *header, Variables *variables) {
    variables->count = read_list_length(header);
    variables->places = calloc((size_t)variables->count + 1, sizeof *variables->places);
    header->is_damaged |= !variables->places;
    int64_t padded = 0;
    for (int64_t i = 0; i < variables->count && !header->is_damaged; i++) {
        ClassicPlace *place = &variables->places[i];
        if (!read_variable(header, place))
            continue;
        bool is_first = padded == 0; /* a variable that has the records to itself is not padded */
        header->is_damaged |=
            __builtin_add_overflow(padded, round_up(place->bytes, WORD_BYTES), &padded);
        variables->record_bytes = is_first ? place->bytes : padded;
    }
}

/* It has no variables if it is damaged. */
static Variables read_header(void) {
    struct stat facts;
    Variables variables = {0};
    Header header = {.stream = fdopen(dup(HDF5_DESCRIPTOR), "r")};
    if (!header.stream)
        return variables;
    header.is_damaged = fstat(HDF5_DESCRIPTOR, &facts) != 0 || fseeko(header.stream, 0, SEEK_SET);
    header.file_bytes = facts.st_size;
    int64_t version = read_number(&header, WORD_BYTES) & 0xff;
    header.count_bytes = version == 5 ? 8 : 4;
    header.offset_bytes = version == 1 ? 4 : 8;
    skip(&header, header.count_bytes);
    read_dimensions(&header);
    skip_attributes(&header);
    read_variables(&header, &variables);
    variables.count = header.is_damaged ? 0 : variables.count;
    free(header.lengths);
    fclose(header.stream);
    return variables;
}

bool classic_place(int variable, ClassicPlace *place) {
    static Variables variables;
    if (!variables.places)
        variables = read_header();
    if (!variables.places || variable >= variables.count)
        return false;
    *place = variables.places[variable];
    place->record_bytes = variables.record_bytes;
    return true;
}
