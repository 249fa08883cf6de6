#include "lexer.h"

#include <locale.h>
#include <stdlib.h>
#include <string.h>

static bool is_digit(char c) {
    return c >= '0' && c <= '9';
}

static bool is_letter(char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

static const char *after_digits(const char *at) {
    while (is_digit(*at))
        at++;
    return at;
}

static const char *after_word(const char *at) {
    while (is_letter(*at) || is_digit(*at))
        at++;
    return at;
}

static const char *after_number(const char *at) {
    at = after_digits(at);
    if (*at == '.')
        at = after_digits(at + 1);
    if (*at == 'e' || *at == 'E') {
        const char *digits = at + 1 + (at[1] == '+' || at[1] == '-');
        at = is_digit(*digits) ? after_digits(digits) : at;
    }
    return at + (*at == 'j' || *at == 'J');
}

static void begin_line(Lexer *lexer, const char *start) {
    lexer->line++;
    lexer->line_start = start;
}

/* Also the two that come unseen: a web page's no-break space, and an editor's byte order mark. */
static const char *after_spaces(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r");
        if (strncmp(at, "\u00A0", 2) == 0)
            at += 2;
        else if (strncmp(at, "\uFEFF", 3) == 0)
            at += 3;
        else
            return at;
    }
}

static const char *after_blanks(Lexer *lexer, const char *at) {
    for (;;) {
        at = after_spaces(at);
        if (*at == '#')
            at += strcspn(at, "\n");
        const char *line_end = *at == '\\' ? at + 1 + (at[1] == '\r') : at;
        if (*line_end != '\n' || (line_end == at && lexer->open_brackets == 0))
            return at;
        at = line_end + 1;
        begin_line(lexer, at);
    }
}

static TokenKind scan(const char *at, const char **end) {
    *end = at + (*at != '\0');
    if (*at == '\0')
        return TOKEN_END;
    if (*at == '\n' || *at == ';')
        return TOKEN_BREAK;
    if (is_letter(*at)) {
        *end = after_word(at);
        return TOKEN_NAME;
    }
    if (is_digit(*at) || (*at == '.' && is_digit(at[1]))) {
        *end = after_word(after_number(at));
        return *end == after_number(at) ? TOKEN_NUMBER : TOKEN_STRAY;
    }
    if ((strchr("<>=!", *at) && at[1] == '=') || (strchr("*/&|", *at) && at[1] == *at)) {
        *end = at + 2;
        return strchr("/&|", *at) ? TOKEN_STRAY : TOKEN_SYMBOL;
    }
    return strchr("+-*/%<>=&|~()[],", *at) ? TOKEN_SYMBOL : TOKEN_STRAY;
}

void lexer_advance(Lexer *lexer) {
    Token *token = &lexer->token;
    const char *end = token->text + token->length;
    if (token_is(token, "\n"))
        begin_line(lexer, end);
    lexer->open_brackets += token_is(token, "(") + token_is(token, "[");
    lexer->open_brackets -= token_is(token, ")") + token_is(token, "]");
    token->text = after_blanks(lexer, end);
    token->kind = scan(token->text, &end);
    token->length = (int)(end - token->text);
    token->place = (Place){lexer->line, (int)(token->text - lexer->line_start) + 1};
}

Lexer lexer_start(const char *text) {
    Lexer lexer = {.token.text = text, .line_start = text, .line = 1};
    lexer_advance(&lexer);
    return lexer;
}

bool token_is(const Token *token, const char *text) {
    return strncmp(token->text, text, token->length) == 0 && text[token->length] == '\0';
}

double token_number(const Token *token) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* glibc's is static, and cannot fail */
    double value = strtod_l(token->text, NULL, plain);
    freelocale(plain);
    return value;
}

bool token_is_imaginary(const Token *token) {
    return strchr("jJ", token->text[token->length - 1]) != NULL;
}
