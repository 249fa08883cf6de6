#include "operations/table.h"

#include "base/decimal.h"

#include <stdbool.h>
#include <string.h>

/* The comma, colon or closing bracket after the value or key at `at`. */
static const char *after_value(const char *at) {
    for (int depth = 0;; at++) {
        at += strcspn(at, depth > 0 ? "\"[]{}" : "\"[]{},:");
        if (*at == '"')
            for (at++; *at != '"'; at++)
                at += *at == '\\';
        else if (*at == '[' || *at == '{')
            depth++;
        else if (depth-- == 0)
            return at;
    }
}

const char *text_member(const char *object, const char *key) {
    size_t length = strlen(key);
    for (const char *at = object; at && *at != '}' && at[1] == '"';) {
        const char *value = after_value(at + 1) + 1;
        if (value == at + length + 4 && strncmp(at + 2, key, length) == 0)
            return value;
        at = after_value(value);
    }
    return NULL;
}

const char *text_item(const char *array, int64_t index) {
    for (; array && *array != ']' && index > 0; index--)
        array = after_value(array + 1);
    return array && *array != ']' && array[1] != ']' ? array + 1 : NULL;
}

size_t text_length(const char *value) {
    return (size_t)(after_value(value) - value);
}

/* Copies a number or a word without its quotes, and then a comma. */
static char *put_cell(char *out, const char *cell) {
    for (; *cell != ',' && *cell != ']'; cell++)
        if (*cell != '"')
            *out++ = *cell;
    *out = ',';
    return out + 1;
}

static size_t end_line(char *line, char *end) {
    end[-1] = '\n';
    return (size_t)(end - line);
}

size_t table_heading(Table *table, char line[LONGEST_ROW]) {
    char *out = table->list ? stpcpy(stpcpy(line, table->list), ",") : line;
    for (const char *axis; (axis = text_item(table->kept, table->kept_count)); table->kept_count++)
        out = put_cell(out, axis);
    for (int i = 0; i < MAX_TABLE_COLUMNS && table->columns[i].heading; i++)
        out = stpcpy(stpcpy(out, table->columns[i].heading), ",");
    return end_line(line, out);
}

/* Moves on to the next number, counting the indices on the way. */
static bool find_number(Table *table) {
    for (const char *at = table->numbers; at; at++)
        if (*at == '[') {
            table->index[table->depth++] = 0;
        } else if (*at == ',') {
            table->index[table->depth - 1]++;
        } else if (*at != ']' || --table->depth == 0) {
            table->numbers = *at == ']' ? NULL : at;
            break;
        }
    return table->numbers;
}

/* An index only rises or begins again, so the search goes on from the last one. */
static const char *find_label(Column *column, int64_t index) {
    if (!column->label || index < column->index) {
        column->label = column->labels + 1;
        column->index = 0;
    }
    for (; column->index < index; column->index++)
        column->label = strchr(column->label, ',') + 1;
    return column->label;
}

size_t table_row(Table *table, char line[LONGEST_ROW]) {
    if (!find_number(table))
        return 0;
    char *out = line;
    for (int level = 0; level < table->kept_count + (table->list != NULL); level++)
        out = stpcpy(decimal_signed(out, table->index[level]), ",");
    for (Column *column = table->columns;
         column < table->columns + MAX_TABLE_COLUMNS && column->heading; column++) {
        int64_t index = table->index[table->depth - 1 - column->level] + column->ahead;
        out = put_cell(out, column->labels ? find_label(column, index) : table->numbers);
    }
    table->numbers += strcspn(table->numbers, ",]");
    return end_line(line, out);
}
