/* Puts a job's JSON together from parts that are text already. Jobs hold text because a parsed
   request takes twenty times the memory. Pure. Each function gives a text for the caller to free,
   or NULL without memory or where a part is NULL. */
#ifndef PENCILD_WORDING_H
#define PENCILD_WORDING_H

/* The object with a further member, whose `value` is JSON. The object must not be empty. */
char *wording_append(const char *object, const char *key, const char *value);

/* The object with `sentence` in front of its warning, which must be its first member if it has
   one. The sentence must need no escapes. */
char *wording_warn(const char *object, const char *sentence);

/* The result that a benchmark or an autotune had reached, from its events. NULL without a case. */
char *wording_result_so_far(const char *op, const char *events);

#endif
