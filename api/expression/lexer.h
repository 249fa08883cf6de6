/* Cuts an expression into tokens, by Python's rules: a new line ends a statement, except inside
   brackets or after a backslash. */
#ifndef PENCIL_EXPRESSION_LEXER_H
#define PENCIL_EXPRESSION_LEXER_H

#include <stdbool.h>

typedef enum {
    TOKEN_END,
    TOKEN_BREAK, /* between statements */
    TOKEN_NAME,
    TOKEN_NUMBER,
    TOKEN_SYMBOL,
    TOKEN_STRAY /* a character, or a malformed number, that is no part of the language */
} TokenKind;

/* Both count from 1. */
typedef struct {
    int line, column;
} Place;

typedef struct {
    TokenKind kind;
    const char *text;
    int length;
    Place place;
} Token;

typedef struct {
    Token token; /* the current one */
    const char *line_start;
    int line, open_brackets;
} Lexer;

Lexer lexer_start(const char *text);
void lexer_advance(Lexer *lexer);

bool token_is(const Token *token, const char *text);

/* Whatever the locale, and without the j of an imaginary one. */
double token_number(const Token *token);
bool token_is_imaginary(const Token *token);

#endif
