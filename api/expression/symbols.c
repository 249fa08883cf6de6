/* Names. A statement's name hides the scope's, and that a constant. */
#include "base/failure.h"
#include "base/names.h"
#include "exactness.h"

#include <inttypes.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char *const CONSTANT_NAMES[] = {"pi", "nan", "inf", NULL};
static const double CONSTANTS[] = {M_PI, NAN, INFINITY};

const char *const COORDINATE_NAMES[] = {"coordinate(x)", "coordinate(y)", "coordinate(z)", NULL};

void record_mistake(Parser *parser, Place place, const char *format, ...) {
    char cause[sizeof pencil_last_error()->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);
    parser->formula->mistake = place;
    record_failure(PENCIL_INVALID, parser->text->param, "%s, line %d, column %d: %s",
                   parser->text->label, place.line, place.column, cause);
}

pencil_status check_graph(Parser *parser, Place place) {
    return parser->graph.status == PENCIL_INVALID
               ? MISTAKE(parser, place, "%s", pencil_last_error()->message)
               : parser->graph.status;
}

void nearest_offer(Nearest *nearest, const char *name) {
    int64_t distance = edit_distance(nearest->typed, name);
    if (nearest->name[0] && distance >= nearest->distance)
        return;
    nearest->distance = distance;
    snprintf(nearest->name, sizeof nearest->name, "%s", name);
}

static uint32_t hash_of(const Token *name) {
    uint32_t hash = 0;
    for (int i = 0; i < name->length; i++)
        hash = hash * 131 + (unsigned char)name->text[i];
    return hash;
}

static Symbol *find_symbol(const Parser *parser, const Token *name, int statement_text) {
    uint32_t hash = hash_of(name);
    for (int i = parser->symbol_count - 1; i >= 0; i--) {
        Symbol *symbol = &parser->symbols[i];
        if (symbol->hash == hash && symbol->statement_text == statement_text &&
            symbol->length == name->length && memcmp(symbol->name, name->text, name->length) == 0)
            return symbol;
    }
    return NULL;
}

static pencil_status put_symbol(Parser *parser, const Token *name, int statement_text,
                                const Term *term) {
    Symbol *symbol = find_symbol(parser, name, statement_text);
    if (!symbol && parser->symbol_count == parser->symbol_capacity) {
        int capacity = 2 * parser->symbol_capacity + 16;
        Symbol *symbols = reallocarray(parser->symbols, capacity, sizeof *symbols);
        if (!symbols)
            return FAIL_NO_MEMORY("an expression", capacity * (int64_t)sizeof *symbols, -1);
        parser->symbols = symbols;
        parser->symbol_capacity = capacity;
    }
    if (!symbol)
        symbol = &parser->symbols[parser->symbol_count++];
    *symbol = (Symbol){name->text, name->length, hash_of(name), statement_text, *term};
    return PENCIL_OK;
}

pencil_status symbol_define(Parser *parser, const Token *name, const Term *term) {
    return put_symbol(parser, name, parser->text_number, term);
}

static pencil_status refuse_unknown(Parser *parser, const char *name, Place place) {
    int dim = name_index(COORDINATE_NAMES, name);
    if (dim >= 0)
        return MISTAKE(
            parser, place,
            "no field in the expression has coordinates along %s; give one some, or use index(%s)",
            AXIS_NAMES[dim], AXIS_NAMES[dim]);
    for (const Function *function = FUNCTIONS; function->name; function++)
        if (strcmp(function->name, name) == 0)
            return MISTAKE(parser, place, "\"%s\" is a function; call it, as in %s(u)", name, name);
    if (name[1] == '\0' && strchr("xyz", name[0]))
        return MISTAKE(parser, place,
                       "\"%s\" is no field and is not in let; for the index along that axis, write "
                       "index(%s)",
                       name, name);
    Nearest nearest = {.typed = name};
    parser->scope->offer_all(parser->scope->user, &nearest);
    for (int i = 0; i < parser->symbol_count; i++) {
        const Symbol *symbol = &parser->symbols[i];
        char defined[LONGEST_VARIABLE + 1];
        snprintf(defined, sizeof defined, "%.*s", symbol->length, symbol->name);
        if (symbol->statement_text == parser->text_number)
            nearest_offer(&nearest, defined);
    }
    for (int i = 0; CONSTANT_NAMES[i]; i++)
        nearest_offer(&nearest, CONSTANT_NAMES[i]);
    nearest_offer(&nearest, "mode_weight");
    return MISTAKE(parser, place,
                   "\"%s\" is no field and is not in let; the nearest name is \"%s\"", name,
                   nearest.name);
}

/* Along each axis, the inputs have one point or else all the same number. */
static pencil_status broadcast(Parser *parser, const Input *input, Place place) {
    Formula *formula = parser->formula;
    for (int dim = 0; dim < 3; dim++) {
        int64_t has = input->variable.description.grid.gdims[dim];
        if (formula->points[dim] == 1)
            formula->points[dim] = has;
        if (has == 1 || has == formula->points[dim])
            continue;
        const Input *other = formula->inputs;
        while (other->variable.description.grid.gdims[dim] == 1)
            other++;
        return MISTAKE(parser, place,
                       "\"%s\" has %" PRId64 " points along %s, and \"%s\" has %" PRId64
                       "; give them the same number, or one point",
                       input->name, has, AXIS_NAMES[dim], other->name, formula->points[dim]);
    }
    return PENCIL_OK;
}

static pencil_status add_input(Parser *parser, const char *name, const Variable *variable,
                               Term *term) {
    Formula *formula = parser->formula;
    bool is_field = variable->kind == VARIABLE_FIELD;
    int alike = 0, most = is_field ? MAX_EXPRESSION_FIELDS : MAX_EXPRESSION_ARRAYS;
    for (int i = 0; i < formula->input_count; i++)
        alike += formula->inputs[i].variable.kind == variable->kind;
    if (alike == most)
        return MISTAKE(parser, term->place,
                       "\"%s\" is one more than the %d %s that an expression may name; compute a "
                       "part of it into a field first",
                       name, most, is_field ? "fields" : "arrays");
    term->is_input = true;
    term->input = formula->input_count++;
    Input *input = &formula->inputs[term->input];
    *input = (Input){.variable = *variable};
    snprintf(input->name, sizeof input->name, "%s", name);
    return broadcast(parser, input, term->place);
}

/* The halved modes from 1 up to the first lone one have a conjugate that is not stored. */
static NodeId weight_of_modes(Parser *parser) {
    Graph *graph = &parser->graph;
    NodeId index = graph_leaf(graph, (ProgramStep){.op = OP_INDEX});
    parser->first_lone_mode = graph_number(graph, INT_MIN, 0);
    NodeId is_paired = graph_apply(
        graph, OP_MULTIPLY, graph_apply(graph, OP_LESS, graph_literal(graph, 0), index, 0),
        graph_apply(graph, OP_LESS, index, parser->first_lone_mode, 0), 0);
    return graph_apply(graph, OP_ADD, graph_literal(graph, 1), is_paired, 0);
}

static pencil_status ask_scope(Parser *parser, const Token *token, Term *term) {
    if (token->length > LONGEST_VARIABLE)
        return MISTAKE(parser, token->place, "this name has %d characters; use at most %d",
                       token->length, LONGEST_VARIABLE);
    char name[LONGEST_VARIABLE + 1];
    snprintf(name, sizeof name, "%.*s", token->length, token->text);
    Variable variable = {0};
    TRY(parser->scope->find(parser->scope->user, name, &variable));
    *term = (Term){.lane = -1, .place = token->place, .is_unknown = variable.kind == VARIABLE_ANY};
    if (variable.kind == VARIABLE_FIELD || variable.kind == VARIABLE_ARRAY)
        return add_input(parser, name, &variable, term);
    if (variable.kind != VARIABLE_NONE) {
        term->value =
            (Value){graph_number(&parser->graph, parser->symbol_count, variable.number),
                    .is_condition = term->is_unknown, .whole = whole_of_number(variable.number)};
        return PENCIL_OK;
    }
    if (strcmp(name, "mode_weight") == 0) {
        term->value.re = weight_of_modes(parser);
        return PENCIL_OK;
    }
    int constant = name_index(CONSTANT_NAMES, name);
    if (constant < 0 || strcmp(name, CONSTANT_NAMES[constant]) != 0)
        return refuse_unknown(parser, name, token->place);
    term->value.re = graph_literal(&parser->graph, CONSTANTS[constant]);
    return PENCIL_OK;
}

pencil_status symbol_find(Parser *parser, const Token *name, Term *term) {
    const Symbol *symbol = find_symbol(parser, name, parser->text_number);
    if (!symbol)
        symbol = find_symbol(parser, name, 0);
    if (!symbol) {
        TRY(ask_scope(parser, name, term));
        return put_symbol(parser, name, 0, term);
    }
    if (symbol->statement_text && symbol->name == parser->unused)
        parser->unused = NULL;
    *term = symbol->term;
    term->place = name->place;
    return PENCIL_OK;
}
