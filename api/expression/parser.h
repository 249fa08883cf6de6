/* The grammar, in parser.c; the meaning of names, in symbols.c; and reading, in reading.c. Private
 * to this folder. */
#ifndef PENCIL_EXPRESSION_PARSER_H
#define PENCIL_EXPRESSION_PARSER_H

#include "formula.h"
#include "values.h"

/* A value, or an input that is not read until it is used, since it may yet get offsets or a lane.
 */
typedef struct {
    Value value;
    bool is_input;
    bool is_unknown; /* see VARIABLE_ANY */
    int input, lane; /* -1: no lane yet */
    int offset[3];
    Place place;
} Term;

typedef struct {
    const char *name; /* in a text, and not terminated */
    int length;
    uint32_t hash;
    int statement_text; /* the text, from 1, whose statement defined it; 0 if it is the scope's */
    Term term;
} Symbol;

typedef struct {
    Formula *formula;
    const Scope *scope;
    Graph graph;
    Symbol *symbols;
    int symbol_count, symbol_capacity;
    const FormulaText *text;
    int text_number; /* from 1 */
    Lexer lexer;
    int depth;
    const char *unused;     /* the name, in the text, of the statement before, until it is used */
    NodeId first_lone_mode; /* for mode_weight: a number that is known at the end; -1 if unused */
    int64_t shifted_nodes;  /* all that term_shift() has looked at */
} Parser;

/* Reads parser->text to its end, and gives the last statement's value and place. */
pencil_status parse_text(Parser *parser, Term *result);

void record_mistake(Parser *parser, Place place, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
#define MISTAKE(parser, place, ...) (record_mistake(parser, place, __VA_ARGS__), PENCIL_INVALID)

/* Gives a failure of the graph its place. */
pencil_status check_graph(Parser *parser, Place place);

pencil_status symbol_find(Parser *parser, const Token *name, Term *term);
pencil_status symbol_define(Parser *parser, const Token *name, const Term *term);

/* Makes it the value so many points away. */
pencil_status term_shift(Parser *parser, Place place, const double offset[3], Term *term);

/* Makes term->value valid, reading the input if it is one. */
pencil_status term_read(Parser *parser, Term *term);

#endif
