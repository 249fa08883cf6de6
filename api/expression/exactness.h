/* Keeps real arithmetic from giving wrong integers. f64 is exact below 2^53, which only fields of
   64-bit integers pass where NumPy would still be exact. Whether they do depends on their values,
   so the parser builds a second program that finds the points in doubt, and the ranks refuse an
   expression that has any before they run it. Private to this folder. */
#ifndef PENCIL_EXPRESSION_EXACTNESS_H
#define PENCIL_EXPRESSION_EXACTNESS_H

#include "parser.h"

Whole whole_of_number(double number);
Whole whole_of_scalar(pencil_scalar scalar);

/* Says whether the function's result is whole, and at which points it would be wrong. */
void exactness_follow(Graph *graph, const Function *function, const Value *arguments,
                      Value *result);

/* Makes the formula's `doubts`, if it can have any. */
pencil_status exactness_emit(Parser *parser, const Value *results, int count);

/* Whether the program compares indices, or takes a remainder of them, beyond what f32 holds. */
pencil_status exactness_needs_doubles(const Formula *formula, bool *needs);

#endif
