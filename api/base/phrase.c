#include "phrase.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

Phrase phrase_of(const char *format, ...) {
    Phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

void phrase_append(Phrase *phrase, const char *format, ...) {
    size_t used = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase->text + used, sizeof phrase->text - used, format, arguments);
    va_end(arguments);
}

Phrase phrase_choices(const char *const words[]) {
    Phrase phrase = {""};
    for (int i = 0; words[i]; i++) {
        const char *separator = words[i + 1] ? ", " : " or ";
        phrase_append(&phrase, "%s%s", i == 0 ? "" : separator, words[i]);
    }
    return phrase;
}

Phrase phrase_triple(const int64_t triple[3]) {
    return phrase_of("[%" PRId64 ",%" PRId64 ",%" PRId64 "]", triple[0], triple[1], triple[2]);
}
