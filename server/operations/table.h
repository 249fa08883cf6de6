/* A result's nested arrays as CSV, with a row for each number. The rows are made one at a time from
   the job's text, which this service wrote and so is compact JSON, and take no memory. Pure. */
#ifndef PENCILD_TABLE_H
#define PENCILD_TABLE_H

#include <stddef.h>
#include <stdint.h>

enum { MAX_TABLE_COLUMNS = 5, DEEPEST_TABLE = 5, LONGEST_ROW = 256 };

typedef struct {
    const char *heading;
    const char *labels; /* a flat array with an item for each index of a level; NULL: the number */
    int level;          /* counted outwards from 0, the innermost */
    int ahead;          /* added to the index */
    const char *label;  /* private: the item at `index` */
    int64_t index;
} Column;

/* Each row begins with its index along the kept axes, which are the outermost levels. The texts are
   NULL where the job has no result. */
typedef struct {
    const char *kept, *numbers;
    Column columns[MAX_TABLE_COLUMNS];
    const char *list;      /* unless NULL, the heading of a level outside the kept axes */
    int kept_count, depth; /* private, with the rest; `numbers` moves on */
    int64_t index[DEEPEST_TABLE];
} Table;

/* In JSON text, the value of an object's member, and an array's item. NULL if there is none, or for
   NULL. */
const char *text_member(const char *object, const char *key);
const char *text_item(const char *array, int64_t index);
size_t text_length(const char *value); /* of such a value */

/* Each writes a line and gives its length. The heading comes first; after the last row it is 0. */
size_t table_heading(Table *table, char line[LONGEST_ROW]);
size_t table_row(Table *table, char line[LONGEST_ROW]);

#endif
