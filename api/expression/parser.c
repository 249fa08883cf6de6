/* Python's grammar for arithmetic, by recursive descent:

       statement = [name "="] binary
       binary    = unary {operator unary}       loosest first: comparisons, |, &, + -, * / %
       unary     = ("+" | "-" | "~") unary | postfix ["**" unary]
       postfix   = primary {"[" offset "," offset "," offset "]"}
       primary   = number | name | name "(" arguments ")" | "(" binary ")"

   Every way back into the recursion passes enter(), which bounds its depth. */
#include "parser.h"

#include "base/failure.h"
#include "base/names.h"
#include "elements/dtype.h"
#include "exactness.h"

#include <stdio.h>
#include <string.h>

enum { COMPARISON = 1 }; /* the lowest precedence */

typedef pencil_status (*Rule)(Parser *parser, Term *term);

static pencil_status parse_expression(Parser *parser, Term *term);

static bool accept(Parser *parser, const char *symbol) {
    bool is_there = token_is(&parser->lexer.token, symbol);
    if (is_there)
        lexer_advance(&parser->lexer);
    return is_there;
}

/* For what other languages would have here. */
static const char *advice_for(const Token *token) {
    static const char *const ADVICE[][2] = {
        {"^", "; for a power, write **"},
        {"//", "; write floor(a / b)"},
        {"&&", "; write &"},
        {"and", "; write &, with each comparison in parentheses"},
        {"||", "; write |"},
        {"or", "; write |, with each comparison in parentheses"},
        {"not", "; write ~"},
        {"!", "; write ~"},
        {"if", "; write where(condition, a, b)"},
        {"?", "; write where(condition, a, b)"},
        {"=", "; to compare, write =="},
        {":", "; brackets hold offsets, as in u[-1,0,0], and no slices"},
        {".",
         "; write sqrt(u) without np., and give a field with a dot in its name another in let"},
    };
    for (size_t i = 0; i < sizeof ADVICE / sizeof *ADVICE; i++)
        if (token_is(token, ADVICE[i][0]))
            return ADVICE[i][1];
    return "";
}

static pencil_status refuse_token(Parser *parser, const char *expected) {
    const Token *token = &parser->lexer.token;
    char quoted[48];
    snprintf(quoted, sizeof quoted, "\"%.*s\"", token->length < 40 ? token->length : 40,
             token->text);
    const char *found = quoted;
    if (token->kind == TOKEN_END)
        found = "the end";
    else if (token_is(token, "\n"))
        found = "the end of the line";
    else if (token->text[0] < ' ' || token->text[0] > '~')
        found = "a character that is not printable ASCII";
    return MISTAKE(parser, token->place, "expected %s, and found %s%s", expected, found,
                   advice_for(token));
}

static pencil_status expect(Parser *parser, const char *symbol, const char *expected) {
    return accept(parser, symbol) ? PENCIL_OK : refuse_token(parser, expected);
}

static pencil_status enter(Parser *parser, Place place, Rule rule, Term *term) {
    if (parser->depth == MAX_EXPRESSION_DEPTH)
        return MISTAKE(parser, place,
                       "this is nested more than %d deep; name a part of it in a statement",
                       MAX_EXPRESSION_DEPTH);
    parser->depth++;
    pencil_status status = rule(parser, term);
    parser->depth--;
    return status;
}

/* With an `argument_count` of 0, any. */
static const Function *find_function(const Token *name, int argument_count) {
    for (const Function *function = FUNCTIONS; function->name; function++)
        if (token_is(name, function->name) &&
            (argument_count == 0 || function->argument_count == argument_count))
            return function;
    return NULL;
}

static pencil_status apply(Parser *parser, const Function *function, Place place, Term *arguments,
                           Term *result) {
    Value values[3] = {0};
    for (int i = 0; i < function->argument_count; i++) {
        TRY(term_read(parser, &arguments[i]));
        values[i] = arguments[i].value;
        if (function->takes == TAKES_CONDITIONS && !values[i].is_condition && !values[i].is_byte)
            return MISTAKE(parser, place,
                           "%s takes conditions; put each comparison in parentheses, as in "
                           "(u > 0) & (mask != 0)",
                           function->name);
        if (values[i].is_complex &&
            (function->takes == TAKES_REALS || (function->takes == TAKES_REAL_FIRST && i == 0)))
            return MISTAKE(parser, place,
                           "%s needs a real number, and has a complex one; take its abs, real or "
                           "imag",
                           function->name);
    }
    Value value = function_apply(function, &parser->graph, values);
    exactness_follow(&parser->graph, function, values, &value);
    *result = (Term){.value = value, .place = arguments->place};
    return check_graph(parser, place);
}

static bool is_digits(const Token *token) {
    return token->kind == TOKEN_NUMBER && (int)strspn(token->text, "0123456789") == token->length;
}

static pencil_status parse_whole_number(Parser *parser, const char *expected, double *number) {
    bool is_negative = accept(parser, "-");
    if (!is_negative)
        accept(parser, "+");
    const Token *token = &parser->lexer.token;
    if (!is_digits(token))
        return refuse_token(parser, expected);
    *number = is_negative ? -token_number(token) : token_number(token);
    lexer_advance(&parser->lexer);
    return PENCIL_OK;
}

static pencil_status parse_lane(Parser *parser, Term *term) {
    TRY(parse_expression(parser, term));
    if (!term->is_unknown && (!term->is_input || term->lane >= 0))
        return MISTAKE(parser, term->place, "lane takes a vector field, as in lane(v, 2)");
    TRY(expect(parser, ",", "a comma and the lane's number, as in lane(v, 2)"));
    Place place = parser->lexer.token.place;
    double lane = 0;
    TRY(parse_whole_number(parser, "the lane as a whole number", &lane));
    if (term->is_unknown)
        return PENCIL_OK;
    const Input *input = &parser->formula->inputs[term->input];
    pencil_dtype dtype = input->variable.description.settings.dtype;
    if (scalar_kind(dtype.scalar) == 'c')
        return MISTAKE(parser, term->place, "\"%s\" is complex; take real(%s) or imag(%s)",
                       input->name, input->name, input->name);
    if (lane < 0 || lane >= dtype.lanes)
        return MISTAKE(parser, place, "\"%s\" is %s; give a lane from 0 to %d", input->name,
                       dtype_name(dtype).text, dtype.lanes - 1);
    term->lane = (int)lane;
    return PENCIL_OK;
}

static pencil_status parse_axis(Parser *parser, int *dim) {
    for (*dim = 0; *dim < 3; ++*dim)
        if (accept(parser, AXIS_NAMES[*dim]))
            return PENCIL_OK;
    return refuse_token(parser, "the axis x, y or z");
}

static pencil_status parse_index(Parser *parser, Op op, Term *term) {
    int dim;
    TRY(parse_axis(parser, &dim));
    parser->formula->uses_mode[dim] |= op == OP_MODE;
    ProgramStep step = {.op = op, .which = (uint8_t)dim};
    *term = (Term){.value = {graph_leaf(&parser->graph, step),
                             .whole = op == OP_INDEX ? WHOLE_NARROW : NOT_WHOLE}};
    return PENCIL_OK;
}

static pencil_status parse_coordinate(Parser *parser, Token name, Term *term) {
    int dim;
    TRY(parse_axis(parser, &dim));
    name.text = COORDINATE_NAMES[dim];
    name.length = (int)strlen(name.text);
    return symbol_find(parser, &name, term);
}

static pencil_status refuse_function(Parser *parser, const Token *name) {
    static const char *const SPECIAL[] = {"lane", "index", "mode", "coordinate"};
    static const char *const REDUCTIONS[] = {"sum", "mean", "prod", "var", "std", NULL};
    char typed[LONGEST_VARIABLE + 1];
    snprintf(typed, sizeof typed, "%.*s", name->length, name->text);
    if (token_is(name, "mode_weight"))
        return MISTAKE(parser, name->place, "mode_weight is a value; leave the parentheses out");
    if (name_index(REDUCTIONS, typed) >= 0)
        return MISTAKE(parser, name->place,
                       "there is no function \"%s\"; reduce into a field with out, and name that",
                       typed);
    Nearest nearest = {.typed = typed};
    for (const Function *function = FUNCTIONS; function->name; function++)
        if (function->name[0] >= 'a' && function->name[0] <= 'z')
            nearest_offer(&nearest, function->name);
    for (size_t i = 0; i < sizeof SPECIAL / sizeof *SPECIAL; i++)
        nearest_offer(&nearest, SPECIAL[i]);
    if (strcmp(typed, "min") == 0 || strcmp(typed, "max") == 0)
        snprintf(nearest.name, sizeof nearest.name, "%.3simum", typed);
    return MISTAKE(parser, name->place, "there is no function \"%s\"; the nearest is \"%s\"", typed,
                   nearest.name);
}

static pencil_status parse_arguments(Parser *parser, const Token *name, Term *term) {
    const Function *function = find_function(name, 0);
    if (!function)
        return refuse_function(parser, name);
    Term arguments[3] = {0};
    int count = 0;
    bool has_more = !token_is(&parser->lexer.token, ")");
    while (has_more && count < function->argument_count) {
        TRY(enter(parser, name->place, parse_expression, &arguments[count++]));
        has_more = accept(parser, ",") && !token_is(&parser->lexer.token, ")");
    }
    if (!has_more && !token_is(&parser->lexer.token, ")"))
        return refuse_token(parser, "an operator, a comma or \")\"");
    if (has_more || count < function->argument_count)
        return MISTAKE(parser, name->place, "%s takes %d argument%s", function->name,
                       function->argument_count, function->argument_count > 1 ? "s" : "");
    return apply(parser, function, name->place, arguments, term);
}

static pencil_status parse_call(Parser *parser, const Token *name, Term *term) {
    if (token_is(name, "lane"))
        TRY(enter(parser, name->place, parse_lane, term));
    else if (token_is(name, "index") || token_is(name, "mode"))
        TRY(parse_index(parser, token_is(name, "mode") ? OP_MODE : OP_INDEX, term));
    else if (token_is(name, "coordinate"))
        TRY(parse_coordinate(parser, *name, term));
    else
        TRY(parse_arguments(parser, name, term));
    term->place = name->place;
    return expect(parser, ")", "\")\"");
}

static pencil_status parse_primary(Parser *parser, Term *term) {
    Token token = parser->lexer.token;
    if (accept(parser, "(")) {
        TRY(enter(parser, token.place, parse_expression, term));
        return expect(parser, ")", "an operator or \")\"");
    }
    if ((token.kind != TOKEN_NAME && token.kind != TOKEN_NUMBER) || token_is(&token, "not"))
        return refuse_token(parser, "a number, a name or \"(\"");
    lexer_advance(&parser->lexer);
    if (token.kind == TOKEN_NAME && token_is(&parser->lexer.token, "."))
        return refuse_token(parser, "an operator");
    if (token.kind == TOKEN_NAME)
        return accept(parser, "(") ? parse_call(parser, &token, term)
                                   : symbol_find(parser, &token, term);
    NodeId number = graph_literal(&parser->graph, token_number(&token));
    bool is_whole = is_digits(&token) && whole_of_number(token_number(&token));
    *term = (Term){.value = {number, .whole = is_whole ? WHOLE_NARROW : NOT_WHOLE},
                   .place = token.place};
    if (token_is_imaginary(&token))
        term->value = (Value){graph_literal(&parser->graph, 0), number, .is_complex = true};
    return PENCIL_OK;
}

static pencil_status parse_offsets(Parser *parser, Place bracket, Term *term) {
    double offset[3] = {0};
    for (int dim = 0; dim < 3; dim++) {
        TRY(parse_whole_number(parser, "an offset as a whole number", &offset[dim]));
        TRY(expect(parser, dim < 2 ? "," : "]", "three offsets, as in u[-1,0,0]"));
    }
    return term_shift(parser, bracket, offset, term);
}

static pencil_status parse_unary(Parser *parser, Term *term) {
    Token symbol = parser->lexer.token;
    Term operands[3] = {0};
    if (accept(parser, "-") || accept(parser, "+") || accept(parser, "~")) {
        TRY(enter(parser, symbol.place, parse_unary, operands));
        TRY(apply(parser, find_function(&symbol, 1), symbol.place, operands, term));
        term->place = symbol.place;
        return PENCIL_OK;
    }
    TRY(parse_primary(parser, term));
    for (symbol = parser->lexer.token; accept(parser, "["); symbol = parser->lexer.token)
        TRY(parse_offsets(parser, symbol.place, term));
    if (!accept(parser, "**"))
        return check_graph(parser, term->place);
    operands[0] = *term;
    TRY(enter(parser, symbol.place, parse_unary, &operands[1]));
    return apply(parser, find_function(&symbol, 2), symbol.place, operands, term);
}

/* 0 for what is no binary operator. */
static int precedence(const Token *token) {
    static const char *const LEVELS[][6] = {
        {"<", "<=", ">", ">=", "==", "!="}, {"|"}, {"&"}, {"+", "-"}, {"*", "/", "%"}};
    for (int level = 0; level < 5 && token->kind == TOKEN_SYMBOL; level++)
        for (int i = 0; i < 6 && LEVELS[level][i]; i++)
            if (token_is(token, LEVELS[level][i]))
                return COMPARISON + level;
    return 0;
}

/* Takes operators of at least this precedence. */
static pencil_status parse_binary(Parser *parser, int least, Term *term) {
    TRY(parse_unary(parser, term));
    for (bool has_compared = false; precedence(&parser->lexer.token) >= least;) {
        Token symbol = parser->lexer.token;
        if (has_compared)
            return MISTAKE(parser, symbol.place,
                           "comparisons do not chain; write (0 < u) & (u < 1)");
        has_compared = precedence(&symbol) == COMPARISON;
        lexer_advance(&parser->lexer);
        Term operands[3] = {*term};
        TRY(parse_binary(parser, precedence(&symbol) + 1, &operands[1]));
        TRY(apply(parser, find_function(&symbol, 2), symbol.place, operands, term));
    }
    return PENCIL_OK;
}

static pencil_status parse_expression(Parser *parser, Term *term) {
    return parse_binary(parser, COMPARISON, term);
}

static pencil_status parse_statement(Parser *parser, bool begins_line, Term *term) {
    Token name = parser->lexer.token;
    Lexer ahead = parser->lexer;
    lexer_advance(&ahead);
    bool assigns = name.kind == TOKEN_NAME && token_is(&ahead.token, "=");
    if (assigns) {
        parser->lexer = ahead;
        lexer_advance(&parser->lexer);
    }
    TRY(parse_expression(parser, term));
    if (parser->lexer.token.kind != TOKEN_END && parser->lexer.token.kind != TOKEN_BREAK)
        return refuse_token(parser, "an operator or the end of the statement");
    if (begins_line && parser->unused && (token_is(&name, "+") || token_is(&name, "-")))
        return MISTAKE(parser, name.place,
                       "this line begins a new statement, and leaves the one before unused; to go "
                       "on from that, put both lines in parentheses");
    parser->unused = name.text;
    if (assigns)
        return symbol_define(parser, &name, term);
    for (ahead = parser->lexer; ahead.token.kind == TOKEN_BREAK;)
        lexer_advance(&ahead);
    if (ahead.token.kind != TOKEN_END)
        parser->formula->discarded = name.place;
    return PENCIL_OK;
}

pencil_status parse_text(Parser *parser, Term *result) {
    parser->lexer = lexer_start(parser->text->text);
    parser->unused = NULL;
    for (bool has_result = false;; has_result = true) {
        bool begins_line = token_is(&parser->lexer.token, "\n");
        while (parser->lexer.token.kind == TOKEN_BREAK)
            lexer_advance(&parser->lexer);
        if (has_result && parser->lexer.token.kind == TOKEN_END)
            return term_read(parser, result);
        TRY(parse_statement(parser, begins_line, result));
    }
}
