#include "values.h"

#include <math.h>
#include <stddef.h>

/* Whole powers up to here are products, which are quicker, and exact for small integers. */
enum { MOST_REAL_FACTORS = 8, MOST_COMPLEX_FACTORS = 100 };

/* These use the `graph` that is in scope. Nested ones run in an order that the compiler chooses,
   which numbers the nodes and changes no value. */
#define APPLY(op, ...) APPLY_FIRST_THREE(OP_##op, __VA_ARGS__, 0, 0, 0)
#define APPLY_FIRST_THREE(op, a, b, c, ...) graph_apply(graph, op, a, b, c)
#define LITERAL(value) graph_literal(graph, value)

static Value real(NodeId re) {
    return (Value){.re = re};
}

static Value pair(NodeId re, NodeId im) {
    return (Value){.re = re, .im = im, .is_complex = true};
}

static Value condition(NodeId truth) {
    return (Value){.re = truth, .is_condition = true};
}

static NodeId imaginary(Graph *graph, Value z) {
    return z.is_complex ? z.im : LITERAL(0);
}

static Value choose(Graph *graph, NodeId test, Value a, Value b) {
    Value chosen = {.re = APPLY(WHERE, test, a.re, b.re),
                    .is_complex = a.is_complex || b.is_complex,
                    .is_condition = a.is_condition && b.is_condition};
    if (chosen.is_complex)
        chosen.im = APPLY(WHERE, test, imaginary(graph, a), imaginary(graph, b));
    return chosen;
}

static Value where(Graph *graph, const Value *z) {
    return choose(graph, z[0].re, z[1], z[2]);
}

static Value add(Graph *graph, const Value *z) {
    NodeId im = z[0].is_complex ? z[0].im : z[1].im;
    if (z[0].is_complex && z[1].is_complex)
        im = APPLY(ADD, z[0].im, z[1].im);
    return pair(APPLY(ADD, z[0].re, z[1].re), im);
}

static Value subtract(Graph *graph, const Value *z) {
    return pair(APPLY(SUBTRACT, z[0].re, z[1].re),
                APPLY(SUBTRACT, imaginary(graph, z[0]), imaginary(graph, z[1])));
}

static Value negate(Graph *graph, const Value *z) {
    return pair(APPLY(NEGATE, z->re), APPLY(NEGATE, z->im));
}

static Value unchanged(Graph *graph, const Value *z) {
    (void)graph;
    return *z;
}

static Value product(Graph *graph, Value a, Value b) {
    NodeId re = APPLY(MULTIPLY, a.re, b.re);
    if (!a.is_complex && !b.is_complex)
        return real(re);
    if (!a.is_complex || !b.is_complex)
        return pair(re, a.is_complex ? APPLY(MULTIPLY, a.im, b.re) : APPLY(MULTIPLY, a.re, b.im));
    return pair(APPLY(SUBTRACT, re, APPLY(MULTIPLY, a.im, b.im)),
                APPLY(ADD, APPLY(MULTIPLY, a.re, b.im), APPLY(MULTIPLY, a.im, b.re)));
}

static Value multiply(Graph *graph, const Value *z) {
    return product(graph, z[0], z[1]);
}

/* Smith's method, which divides by the larger part and so does not overflow early. */
static Value quotient(Graph *graph, Value a, Value b) {
    if (!b.is_complex)
        return a.is_complex ? pair(APPLY(DIVIDE, a.re, b.re), APPLY(DIVIDE, a.im, b.re))
                            : real(APPLY(DIVIDE, a.re, b.re));
    a = pair(a.re, imaginary(graph, a));
    /* Turning both by -i leaves the quotient, and makes the real part of b the larger. */
    NodeId turns = APPLY(LESS, APPLY(ABS, b.re), APPLY(ABS, b.im));
    a = choose(graph, turns, pair(a.im, APPLY(NEGATE, a.re)), a);
    b = choose(graph, turns, pair(b.im, APPLY(NEGATE, b.re)), b);
    NodeId ratio = APPLY(WHERE, b.im, APPLY(DIVIDE, b.im, b.re), LITERAL(0));
    NodeId divisor = APPLY(ADD, b.re, APPLY(MULTIPLY, b.im, ratio));
    return pair(APPLY(DIVIDE, APPLY(ADD, a.re, APPLY(MULTIPLY, a.im, ratio)), divisor),
                APPLY(DIVIDE, APPLY(SUBTRACT, a.im, APPLY(MULTIPLY, a.re, ratio)), divisor));
}

static Value divide(Graph *graph, const Value *z) {
    return quotient(graph, z[0], z[1]);
}

/* With the sign of the divisor, as in Python. */
static Value modulo(Graph *graph, const Value *z) {
    NodeId zero = LITERAL(0), divisor = z[1].re, rest = APPLY(FMOD, z[0].re, divisor);
    NodeId signs_differ = APPLY(NOT_EQUAL, APPLY(LESS, rest, zero), APPLY(LESS, divisor, zero));
    NodeId turned = APPLY(WHERE, signs_differ, APPLY(ADD, rest, divisor), rest);
    return real(APPLY(WHERE, rest, turned, APPLY(COPYSIGN, zero, divisor)));
}

static Value magnitude(Graph *graph, const Value *z) {
    return real(APPLY(HYPOT, z->re, z->im));
}

static Value square_root(Graph *graph, const Value *z) {
    NodeId half = LITERAL(0.5);
    NodeId large = APPLY(SQRT, APPLY(ADD, APPLY(MULTIPLY, half, APPLY(ABS, z->re)),
                                     APPLY(MULTIPLY, half, magnitude(graph, z).re)));
    NodeId small =
        APPLY(WHERE, large, APPLY(DIVIDE, APPLY(ABS, z->im), APPLY(ADD, large, large)), LITERAL(0));
    Value root =
        choose(graph, APPLY(LESS, z->re, LITERAL(0)), pair(small, large), pair(large, small));
    return pair(root.re, APPLY(COPYSIGN, root.im, z->im));
}

static Value exponential(Graph *graph, const Value *z) {
    Value turned =
        product(graph, real(APPLY(EXP, z->re)), pair(APPLY(COS, z->im), APPLY(SIN, z->im)));
    return pair(turned.re, APPLY(WHERE, z->im, turned.im, z->im)); /* not inf * 0 */
}

static Value logarithm(Graph *graph, const Value *z) {
    return pair(APPLY(LOG, magnitude(graph, z).re), APPLY(ARCTAN2, z->im, z->re));
}

static Value logarithm10(Graph *graph, const Value *z) {
    return product(graph, logarithm(graph, z), real(LITERAL(M_LOG10E)));
}

static Value sine(Graph *graph, const Value *z) {
    return pair(APPLY(MULTIPLY, APPLY(SIN, z->re), APPLY(COSH, z->im)),
                APPLY(MULTIPLY, APPLY(COS, z->re), APPLY(SINH, z->im)));
}

static Value cosine(Graph *graph, const Value *z) {
    return pair(APPLY(MULTIPLY, APPLY(COS, z->re), APPLY(COSH, z->im)),
                APPLY(NEGATE, APPLY(MULTIPLY, APPLY(SIN, z->re), APPLY(SINH, z->im))));
}

/* (t + i u) / (1 + i t u), with t = tanh(re) and u = tan(im), which cannot overflow. */
static Value hyperbolic_tangent(Graph *graph, const Value *z) {
    NodeId t = APPLY(TANH, z->re), u = APPLY(TAN, z->im), one = LITERAL(1);
    NodeId both = APPLY(MULTIPLY, t, u), divisor = APPLY(ADD, one, APPLY(MULTIPLY, both, both));
    NodeId cosh_re = APPLY(COSH, z->re);
    Value above = pair(APPLY(MULTIPLY, t, APPLY(ADD, one, APPLY(MULTIPLY, u, u))),
                       APPLY(DIVIDE, APPLY(DIVIDE, u, cosh_re), cosh_re));
    return quotient(graph, above, real(divisor));
}

static Value tangent(Graph *graph, const Value *z) {
    Value swapped = pair(z->im, z->re), result = hyperbolic_tangent(graph, &swapped);
    return pair(result.im, result.re);
}

static Value whole_power(Graph *graph, Value base, int exponent) {
    Value one = base.is_complex ? pair(LITERAL(1), LITERAL(0)) : real(LITERAL(1)), result = one;
    bool is_one = true;
    base.is_condition = false;
    for (int rest = exponent < 0 ? -exponent : exponent; rest > 0; rest /= 2) {
        if (rest % 2 == 1) {
            result = is_one ? base : product(graph, result, base);
            is_one = false;
        }
        base = product(graph, base, base);
    }
    return exponent < 0 ? quotient(graph, one, result) : result;
}

static Value equal(Graph *graph, const Value *z) {
    NodeId same = APPLY(EQUAL, z[0].re, z[1].re);
    if (!z[0].is_complex && !z[1].is_complex)
        return condition(same);
    return condition(
        APPLY(MULTIPLY, same, APPLY(EQUAL, imaginary(graph, z[0]), imaginary(graph, z[1]))));
}

static Value power(Graph *graph, const Value *z) {
    double exponent = NAN;
    bool is_literal = !z[1].is_complex && graph_is_literal(graph, z[1].re, &exponent);
    int most = z[0].is_complex ? MOST_COMPLEX_FACTORS : MOST_REAL_FACTORS;
    if (is_literal && exponent == floor(exponent) && fabs(exponent) <= most)
        return whole_power(graph, z[0], (int)exponent);
    if (exponent == 0.5)
        return z[0].is_complex ? square_root(graph, z) : real(APPLY(SQRT, z[0].re));
    if (!z[0].is_complex && !z[1].is_complex)
        return real(APPLY(POWER, z[0].re, z[1].re));
    Value base = pair(z[0].re, imaginary(graph, z[0])), zero = real(LITERAL(0));
    Value scaled = product(graph, z[1], logarithm(graph, &base));
    NodeId vanishes =
        APPLY(MULTIPLY, equal(graph, (Value[]){base, zero}).re, APPLY(LESS, zero.re, z[1].re));
    return choose(graph, equal(graph, (Value[]){z[1], zero}).re, real(LITERAL(1)),
                  choose(graph, vanishes, zero, exponential(graph, &scaled)));
}

static Value invert(Graph *graph, const Value *z) {
    return condition(APPLY(EQUAL, z->re, LITERAL(0)));
}

static Value not_equal(Graph *graph, const Value *z) {
    if (!z[0].is_complex && !z[1].is_complex)
        return condition(APPLY(NOT_EQUAL, z[0].re, z[1].re));
    return invert(graph, (Value[]){equal(graph, z)});
}

static Value less(Graph *graph, const Value *z) {
    return condition(APPLY(LESS, z[0].re, z[1].re));
}

static Value less_equal(Graph *graph, const Value *z) {
    return condition(APPLY(LESS_EQUAL, z[0].re, z[1].re));
}

static Value greater(Graph *graph, const Value *z) {
    return condition(APPLY(LESS, z[1].re, z[0].re));
}

static Value greater_equal(Graph *graph, const Value *z) {
    return condition(APPLY(LESS_EQUAL, z[1].re, z[0].re));
}

static Value both(Graph *graph, const Value *z) {
    return condition(APPLY(MULTIPLY, z[0].re, z[1].re));
}

static Value either(Graph *graph, const Value *z) {
    return condition(APPLY(MAXIMUM, z[0].re, z[1].re));
}

static Value sign(Graph *graph, const Value *z) {
    NodeId size = APPLY(ABS, z->re); /* which is also the sign of 0 and of NaN */
    return real(
        APPLY(WHERE, APPLY(LESS, LITERAL(0), size), APPLY(COPYSIGN, LITERAL(1), z->re), size));
}

static Value is_finite(Graph *graph, const Value *z) {
    NodeId size = APPLY(ABS, z->re);
    if (z->is_complex)
        size = APPLY(MAXIMUM, size, APPLY(ABS, z->im));
    return condition(APPLY(LESS, size, LITERAL(INFINITY)));
}

static Value real_part(Graph *graph, const Value *z) {
    (void)graph;
    return real(z->re);
}

static Value imaginary_part(Graph *graph, const Value *z) {
    return real(imaginary(graph, *z));
}

static Value conjugate(Graph *graph, const Value *z) {
    return z->is_complex ? pair(z->re, APPLY(NEGATE, z->im)) : *z;
}

#define STEP(op) OP_##op, false, NULL
#define STEP_OR(op, for_complex) OP_##op, true, for_complex
#define LOWERED(function) OP_LITERAL, false, function

const Function FUNCTIONS[] = {
    {"+", 2, TAKES_ANY, STEP_OR(ADD, add)},
    {"-", 2, TAKES_ANY, STEP_OR(SUBTRACT, subtract)},
    {"*", 2, TAKES_ANY, LOWERED(multiply)},
    {"/", 2, TAKES_ANY, LOWERED(divide)},
    {"%", 2, TAKES_REALS, LOWERED(modulo)},
    {"**", 2, TAKES_ANY, LOWERED(power)},
    {"+", 1, TAKES_ANY, LOWERED(unchanged)},
    {"-", 1, TAKES_ANY, STEP_OR(NEGATE, negate)},
    {"<", 2, TAKES_REALS, LOWERED(less)},
    {"<=", 2, TAKES_REALS, LOWERED(less_equal)},
    {">", 2, TAKES_REALS, LOWERED(greater)},
    {">=", 2, TAKES_REALS, LOWERED(greater_equal)},
    {"==", 2, TAKES_ANY, LOWERED(equal)},
    {"!=", 2, TAKES_ANY, LOWERED(not_equal)},
    {"&", 2, TAKES_CONDITIONS, LOWERED(both)},
    {"|", 2, TAKES_CONDITIONS, LOWERED(either)},
    {"~", 1, TAKES_CONDITIONS, LOWERED(invert)},
    {"where", 3, TAKES_REAL_FIRST, LOWERED(where)},
    {"abs", 1, TAKES_ANY, STEP_OR(ABS, magnitude)},
    {"sqrt", 1, TAKES_ANY, STEP_OR(SQRT, square_root)},
    {"exp", 1, TAKES_ANY, STEP_OR(EXP, exponential)},
    {"log", 1, TAKES_ANY, STEP_OR(LOG, logarithm)},
    {"log10", 1, TAKES_ANY, STEP_OR(LOG10, logarithm10)},
    {"sin", 1, TAKES_ANY, STEP_OR(SIN, sine)},
    {"cos", 1, TAKES_ANY, STEP_OR(COS, cosine)},
    {"tan", 1, TAKES_ANY, STEP_OR(TAN, tangent)},
    {"tanh", 1, TAKES_ANY, STEP_OR(TANH, hyperbolic_tangent)},
    {"arctan2", 2, TAKES_REALS, STEP(ARCTAN2)},
    {"floor", 1, TAKES_REALS, STEP(FLOOR)},
    {"sign", 1, TAKES_REALS, LOWERED(sign)},
    {"minimum", 2, TAKES_REALS, STEP(MINIMUM)},
    {"maximum", 2, TAKES_REALS, STEP(MAXIMUM)},
    {"isfinite", 1, TAKES_ANY, LOWERED(is_finite)},
    {"real", 1, TAKES_ANY, LOWERED(real_part)},
    {"imag", 1, TAKES_ANY, LOWERED(imaginary_part)},
    {"conj", 1, TAKES_ANY, LOWERED(conjugate)},
    {0},
};

Value function_apply(const Function *function, Graph *graph, const Value *arguments) {
    NodeId second = function->argument_count > 1 ? arguments[1].re : 0;
    bool is_complex =
        arguments[0].is_complex || (function->argument_count > 1 && arguments[1].is_complex);
    if (function->lower && (is_complex || !function->only_complex))
        return function->lower(graph, arguments);
    return real(graph_apply(graph, function->op, arguments[0].re, second, 0));
}
