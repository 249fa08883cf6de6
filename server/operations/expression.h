/* What compute, reduce and histogram share: the keys that give an expression's names their meaning,
   and the command that carries it to the ranks. */
#ifndef PENCILD_OPERATIONS_EXPRESSION_H
#define PENCILD_OPERATIONS_EXPRESSION_H

#include "expression/formula.h"
#include "operations/operation.h"

extern const Form *const EXPRESSION_TEXT; /* const char *, borrowed from the request */

/* One expression, or a list of them, borrowed from the request. */
typedef struct {
    const char *single, *list[MAX_LISTED_EXPRESSIONS];
    int count; /* of the list */
} Texts;

/* Accepts NULL, for a key that is absent. */
pencil_status parse_texts(const char *param, const json_t *value, Texts *texts);

typedef struct {
    json_t *let, *boundaries;
    pencil_boundary boundary;
    bool has_boundary;
    Name grid;
    Name field;             /* if not empty, the name `field` means this one */
    const Placement *given; /* optional: coordinates that come before the fields' */
} ExpressionKeys;

/* Reads let, boundary, boundaries and grid. The second function comes after reader_finish(). */
void read_expression_keys(Reader *reader, ExpressionKeys *keys);
pencil_status check_expression_keys(const ExpressionKeys *keys, const ClusterFacts *cluster);

/* The same for a request that may name a field instead, which takes none of those keys. */
pencil_status check_keys_or_field(const ExpressionKeys *keys, bool has_field,
                                  const ClusterFacts *cluster);

/* Exactly one of the two must be there. */
pencil_status check_field_or_expr(bool has_field, bool has_expr);

/* Checks the grammar, and gives a mistake its line and column as evidence. */
pencil_status expression_proofread(Run *run, const FormulaText *texts, int count);

/* An expression on its way to the ranks. */
typedef struct {
    Run *run;
    const ExpressionKeys *keys;
    Formula formula;
    Field fields[MAX_COMMAND_INPUTS + 1]; /* the one too many is refused by the parser */
    int field_count;
    json_t *used;               /* the names that were found, as keys */
    ExpressionPayload payload;  /* the caller adds its own options */
    pencil_variable *variables; /* the payload's, with their names among the keys of `used` */
    Kept *arrays;               /* those of `let` */
    /* What coordinate() means depends on all the fields, also on those named after it. So a first
       compilation only learns that it is used, and a second one has the positions. */
    bool lacks_coordinates, is_second;
    Coordinates coordinates[3]; /* borrowed */
    Grid grid;                  /* of the values, where it has a name */
} Expression;

/* Looks the names up and compiles, with warnings for what is probably a slip. The expression is to
   be closed whatever happens. */
pencil_status expression_open(Run *run, const ExpressionKeys *keys, const FormulaText *texts,
                              int count, bool must_be_real, Expression *expression);
void expression_close(Expression *expression);

/* The field that the values would make, on the request's grid if it names one. */
pencil_status expression_describe(Expression *expression, pencil_description *values);

/* Refuses a `dtype`, which may be NULL, other than that of an `out` that exists. */
pencil_status check_dtype_of_out(const pencil_dtype *dtype, const Field *out);

/* Describes the product, which has its name, as the field that takes all the values. */
pencil_status expression_product(Expression *expression, const pencil_dtype *dtype,
                                 Product *product);

/* The command borrows from the expression. */
Command expression_command(const Expression *expression, CommandKind kind);

#endif
