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
    /* So that inf * 1j is an infinite imaginary part, and has no 0 * inf for a real one. */
    for (int i = 0; i < 2; i++) {
        double re = NAN, factor = 0;
        if (z[i].is_complex && !z[!i].is_complex && graph_is_literal(graph, z[i].re, &re) &&
            graph_is_literal(graph, z[!i].re, &factor) && re == 0 && isinf(factor))
            return pair(z[i].re, APPLY(MULTIPLY, z[i].im, z[!i].re));
    }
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
    Value above = pair(APPLY(ADD, a.re, APPLY(MULTIPLY, a.im, ratio)),
                       APPLY(SUBTRACT, a.im, APPLY(MULTIPLY, a.re, ratio)));
    /* A zero of any sign divides each part as +0 does. */
    above = choose(graph, divisor, above, a);
    divisor = APPLY(ADD, divisor, LITERAL(0));
    return pair(APPLY(DIVIDE, above.re, divisor), APPLY(DIVIDE, above.im, divisor));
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

/* The functions of a complex number follow Annex G of the C standard, as NumPy's do: they keep
   whatever an infinite or NaN argument leaves certain, and overflow only where their result does.
   The thresholds suit f32 and f64 alike. */

static NodeId is_infinite(Graph *graph, NodeId x) {
    return APPLY(EQUAL, APPLY(ABS, x), LITERAL(INFINITY));
}

static NodeId has_infinite_part(Graph *graph, Value z) {
    return APPLY(MAXIMUM, is_infinite(graph, z.re), is_infinite(graph, z.im));
}

static NodeId if_finite(Graph *graph, NodeId x, NodeId then, NodeId otherwise) {
    return APPLY(WHERE, APPLY(LESS, APPLY(ABS, x), LITERAL(INFINITY)), then, otherwise);
}

/* A power of two whose square scales z so that its magnitude neither overflows nor is subnormal. */
static NodeId root_of_scale(Graph *graph, const Value *z) {
    NodeId size = APPLY(ADD, APPLY(ABS, z->re), APPLY(ABS, z->im));
    return APPLY(WHERE, APPLY(LESS, size, LITERAL(0x1p-100)), LITERAL(0x1p30),
                 APPLY(WHERE, APPLY(LESS, size, LITERAL(0x1p100)), LITERAL(1), LITERAL(0.5)));
}

static Value square_root(Graph *graph, const Value *z) {
    NodeId scale = root_of_scale(graph, z);
    Value scaled = product(graph, *z, real(APPLY(MULTIPLY, scale, scale)));
    NodeId sum = APPLY(ADD, APPLY(ABS, scaled.re), magnitude(graph, &scaled).re);
    NodeId large = APPLY(DIVIDE, APPLY(SQRT, APPLY(MULTIPLY, LITERAL(0.5), sum)), scale);
    NodeId small =
        APPLY(WHERE, large, APPLY(DIVIDE, APPLY(ABS, z->im), APPLY(ADD, large, large)), LITERAL(0));
    Value root =
        choose(graph, APPLY(LESS, z->re, LITERAL(0)), pair(small, large), pair(large, small));
    root = choose(graph, is_infinite(graph, z->im), pair(LITERAL(INFINITY), z->im), root);
    return pair(root.re, APPLY(COPYSIGN, root.im, z->im));
}

/* exp, sinh or cosh of a real number, as two factors, since their product may overflow. */
typedef struct {
    NodeId first, second;
} Growth;

static Growth growth(Graph *graph, Op op, NodeId x) {
    NodeId is_large = APPLY(LESS, LITERAL(64), op == OP_EXP ? x : APPLY(ABS, x));
    NodeId half = APPLY(MULTIPLY, LITERAL(0.5), x);
    NodeId first = graph_apply(graph, op, APPLY(WHERE, is_large, half, x), 0, 0);
    NodeId second = op == OP_EXP ? first : APPLY(MULTIPLY, LITERAL(2), APPLY(ABS, first));
    return (Growth){first, APPLY(WHERE, is_large, second, LITERAL(1))};
}

/* Its product with a sine or a cosine, which is 0 if either is, even if the other is not finite. */
static NodeId grown(Graph *graph, Growth by, NodeId wave) {
    NodeId zero =
        APPLY(MULTIPLY, APPLY(COPYSIGN, LITERAL(0), by.first), APPLY(COPYSIGN, LITERAL(0), wave));
    NodeId value = APPLY(MULTIPLY, APPLY(MULTIPLY, wave, by.first), by.second);
    return APPLY(WHERE, wave, APPLY(WHERE, by.first, value, zero), zero);
}

/* of_re(x) cos(y) + i of_im(x) sin(y), which is exp, sinh or cosh of x + i y. */
static Value spiral(Graph *graph, Op of_re, Op of_im, NodeId x, NodeId y) {
    Growth re = growth(graph, of_re, x);
    /* Without an angle an infinite value is still infinite, and only a true 0 is 0. */
    NodeId no_angle = APPLY(WHERE, is_infinite(graph, x), LITERAL(1), LITERAL(NAN));
    Value value = pair(grown(graph, re, if_finite(graph, y, APPLY(COS, y), no_angle)),
                       grown(graph, growth(graph, of_im, x), APPLY(SIN, y)));
    if (of_re != OP_EXP)
        return value;
    NodeId is_known = if_finite(graph, x, if_finite(graph, y, LITERAL(1), LITERAL(0)), LITERAL(1));
    return choose(graph, is_known, value, pair(LITERAL(NAN), LITERAL(NAN))); /* despite underflow */
}

static Value exponential(Graph *graph, const Value *z) {
    return spiral(graph, OP_EXP, OP_EXP, z->re, z->im);
}

static Value logarithm(Graph *graph, const Value *z) {
    NodeId root = root_of_scale(graph, z), scale = APPLY(MULTIPLY, root, root);
    Value scaled = product(graph, *z, real(scale));
    NodeId shift =
        APPLY(WHERE, APPLY(LESS, LITERAL(1), root), LITERAL(60 * M_LN2),
              APPLY(WHERE, APPLY(LESS, root, LITERAL(1)), LITERAL(-2 * M_LN2), LITERAL(0)));
    return pair(APPLY(SUBTRACT, APPLY(LOG, magnitude(graph, &scaled).re), shift),
                APPLY(ARCTAN2, z->im, z->re));
}

static Value logarithm10(Graph *graph, const Value *z) {
    return product(graph, logarithm(graph, z), real(LITERAL(M_LOG10E)));
}

static Value sine(Graph *graph, const Value *z) {
    Value swapped = spiral(graph, OP_SINH, OP_COSH, z->im, z->re);
    return pair(swapped.im, swapped.re);
}

static Value cosine(Graph *graph, const Value *z) {
    return spiral(graph, OP_COSH, OP_SINH, APPLY(NEGATE, z->im), z->re);
}

/* (t + i u) / (1 + i t u), with t = tanh(re) and u = tan(im), which cannot overflow. */
static Value hyperbolic_tangent(Graph *graph, const Value *z) {
    NodeId t = APPLY(TANH, z->re), one = LITERAL(1);
    NodeId u = APPLY(WHERE, is_infinite(graph, z->re),
                     if_finite(graph, z->im, APPLY(TAN, z->im), one), APPLY(TAN, z->im));
    NodeId both = APPLY(MULTIPLY, t, u), divisor = APPLY(ADD, one, APPLY(MULTIPLY, both, both));
    NodeId cosh_re = APPLY(COSH, z->re);
    Value above = pair(APPLY(MULTIPLY, t, APPLY(ADD, one, APPLY(MULTIPLY, u, u))),
                       APPLY(DIVIDE, APPLY(DIVIDE, u, cosh_re), cosh_re));
    Value value = quotient(graph, above, real(divisor));
    return pair(APPLY(WHERE, z->re, value.re, z->re), APPLY(WHERE, z->im, value.im, z->im));
}

static Value tangent(Graph *graph, const Value *z) {
    Value swapped = pair(z->im, z->re), result = hyperbolic_tangent(graph, &swapped);
    return pair(result.im, result.re);
}

static Value hyperbolic_sine(Graph *graph, const Value *z) {
    return spiral(graph, OP_SINH, OP_COSH, z->re, z->im);
}

static Value hyperbolic_cosine(Graph *graph, const Value *z) {
    return spiral(graph, OP_COSH, OP_SINH, z->re, z->im);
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

/* 1 for an infinite part and 0 for the other, with their signs; or else z, with 0 for NaN. */
static Value direction(Graph *graph, Value z) {
    NodeId re = is_infinite(graph, z.re), im = is_infinite(graph, z.im);
    Value numbers = pair(APPLY(WHERE, APPLY(EQUAL, z.re, z.re), z.re, LITERAL(0)),
                         APPLY(WHERE, APPLY(EQUAL, z.im, z.im), z.im, LITERAL(0)));
    return choose(graph, APPLY(MAXIMUM, re, im),
                  pair(APPLY(COPYSIGN, re, z.re), APPLY(COPYSIGN, im, z.im)), numbers);
}

/* As C multiplies: with an infinite factor, NaN in both parts gives way to an infinity. */
static Value careful_product(Graph *graph, Value a, Value b) {
    Value plain = product(graph, a, b);
    if (!a.is_complex)
        return plain;
    NodeId is_lost =
        APPLY(MULTIPLY, APPLY(NOT_EQUAL, plain.re, plain.re), APPLY(NOT_EQUAL, plain.im, plain.im));
    NodeId has_infinity = APPLY(MAXIMUM, has_infinite_part(graph, a), has_infinite_part(graph, b));
    Value heading = product(graph, direction(graph, a), direction(graph, b));
    return choose(graph, APPLY(MULTIPLY, is_lost, has_infinity),
                  product(graph, heading, real(LITERAL(INFINITY))), plain);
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
    Value scaled = careful_product(graph, z[1], logarithm(graph, &base));
    NodeId of_zero = APPLY(WHERE, APPLY(LESS, zero.re, z[1].re), zero.re, LITERAL(NAN));
    Value one = real(LITERAL(1)), value = exponential(graph, &scaled);
    value = choose(graph, equal(graph, (Value[]){base, zero}).re, pair(of_zero, of_zero), value);
    value = choose(graph, equal(graph, (Value[]){z[1], one}).re, base, value);
    return choose(graph, equal(graph, (Value[]){z[1], zero}).re, one, value);
}

/* An infinite z gives way to a far one in its direction, whose angles are the same. */
static Value brought_near(Graph *graph, Value z) {
    Value far = product(graph, direction(graph, z), real(LITERAL(0x1p60)));
    far = pair(APPLY(WHERE, APPLY(EQUAL, z.re, z.re), far.re, z.re),
               APPLY(WHERE, APPLY(EQUAL, z.im, z.im), far.im, z.im));
    return choose(graph, has_infinite_part(graph, z), far, z);
}

/* Kahan's formulas, from the roots of 1 - z and 1 + z, which keep each side of the branch cuts. */
static Value arc(Graph *graph, Value given, bool is_cosine) {
    Value z = brought_near(graph, given);
    /* Far out, a quarter of z has the same angles, and an imaginary part that is less by log(4). */
    NodeId is_far = APPLY(LESS, LITERAL(0x1p100), APPLY(ADD, APPLY(ABS, z.re), APPLY(ABS, z.im)));
    z = product(graph, z, real(APPLY(WHERE, is_far, LITERAL(0.25), LITERAL(1))));
    Value less = pair(APPLY(SUBTRACT, LITERAL(1), z.re), APPLY(NEGATE, z.im));
    Value more = pair(APPLY(ADD, LITERAL(1), z.re), z.im);
    less = square_root(graph, &less);
    more = square_root(graph, &more);
    NodeId im = APPLY(ARCSINH, product(graph, pair(less.re, APPLY(NEGATE, less.im)), more).im);
    im = APPLY(WHERE, is_far, APPLY(ADD, im, APPLY(COPYSIGN, LITERAL(2 * M_LN2), z.im)), im);
    im =
        APPLY(WHERE, has_infinite_part(graph, given), APPLY(COPYSIGN, LITERAL(INFINITY), z.im), im);
    if (!is_cosine)
        return pair(APPLY(WHERE, z.re, APPLY(ARCTAN2, z.re, product(graph, less, more).re), z.re),
                    im);
    NodeId angle = APPLY(MULTIPLY, LITERAL(2), APPLY(ARCTAN2, less.re, more.re));
    return pair(APPLY(WHERE, z.re, angle, LITERAL(M_PI_2)), APPLY(NEGATE, im));
}

static Value arc_sine(Graph *graph, const Value *z) {
    return arc(graph, *z, false);
}

static Value arc_cosine(Graph *graph, const Value *z) {
    return arc(graph, *z, true);
}

static Value arc_tangent(Graph *graph, const Value *given) {
    Value z = brought_near(graph, *given);
    NodeId height = APPLY(ABS, z.im), gap = APPLY(SUBTRACT, LITERAL(1), height),
           half = LITERAL(0.5);
    NodeId across = APPLY(SUBTRACT, APPLY(MULTIPLY, gap, APPLY(ADD, LITERAL(1), height)),
                          APPLY(MULTIPLY, z.re, z.re));
    NodeId to_pole = APPLY(HYPOT, gap, z.re);
    NodeId ratio = APPLY(DIVIDE, APPLY(DIVIDE, height, to_pole), to_pole);
    NodeId im = APPLY(MULTIPLY, LITERAL(0.25), APPLY(LOG1P, APPLY(MULTIPLY, LITERAL(4), ratio)));
    NodeId near_pole = APPLY(MULTIPLY, half, APPLY(SUBTRACT, LITERAL(M_LN2), APPLY(LOG, to_pole)));
    im = APPLY(WHERE, APPLY(LESS, to_pole, LITERAL(0x1p-55)), near_pole, im);
    im = APPLY(WHERE, has_infinite_part(graph, *given), LITERAL(0), im);
    NodeId re = APPLY(MULTIPLY, half, APPLY(ARCTAN2, z.re, APPLY(MULTIPLY, half, across)));
    return pair(
        APPLY(WHERE, is_infinite(graph, given->re), APPLY(COPYSIGN, LITERAL(M_PI_2), z.re), re),
        APPLY(WHERE, z.im, APPLY(COPYSIGN, im, z.im), z.im));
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
    if (z[0].is_condition && z[1].is_condition)
        return condition(APPLY(MULTIPLY, z[0].re, z[1].re));
    bool is_bit = z[0].is_condition || z[1].is_condition;
    return (Value){APPLY(BITS_AND, z[0].re, z[1].re), .is_condition = is_bit, .is_byte = true};
}

static Value either(Graph *graph, const Value *z) {
    if (z[0].is_condition && z[1].is_condition)
        return condition(APPLY(MAXIMUM, z[0].re, z[1].re));
    return (Value){APPLY(BITS_OR, z[0].re, z[1].re), .is_byte = true};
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

Value value_is_nan(Graph *graph, const Value *z) {
    NodeId size = z->is_complex ? APPLY(MAXIMUM, z->re, z->im) : z->re;
    return condition(APPLY(NOT_EQUAL, size, size));
}

static Value clip(Graph *graph, const Value *z) {
    return real(APPLY(MINIMUM, APPLY(MAXIMUM, z[0].re, z[1].re), z[2].re));
}

static Value round_parts(Graph *graph, const Value *z) {
    return pair(APPLY(ROUND, z->re), APPLY(ROUND, z->im));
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
    {"+", 2, TAKES_ANY, NEEDS_EXACT, STEP_OR(ADD, add)},
    {"-", 2, TAKES_ANY, NEEDS_EXACT, STEP_OR(SUBTRACT, subtract)},
    {"*", 2, TAKES_ANY, STAYS_WHOLE, LOWERED(multiply)},
    {"/", 2, TAKES_ANY, MAKES_REAL, LOWERED(divide)},
    {"%", 2, TAKES_REALS, NEEDS_EXACT, LOWERED(modulo)},
    {"**", 2, TAKES_ANY, NEEDS_EXACT, LOWERED(power)},
    {"+", 1, TAKES_ANY, STAYS_WHOLE, LOWERED(unchanged)},
    {"-", 1, TAKES_ANY, STAYS_WHOLE, STEP_OR(NEGATE, negate)},
    {"<", 2, TAKES_REALS, COMPARES, LOWERED(less)},
    {"<=", 2, TAKES_REALS, COMPARES, LOWERED(less_equal)},
    {">", 2, TAKES_REALS, COMPARES, LOWERED(greater)},
    {">=", 2, TAKES_REALS, COMPARES, LOWERED(greater_equal)},
    {"==", 2, TAKES_ANY, COMPARES, LOWERED(equal)},
    {"!=", 2, TAKES_ANY, COMPARES, LOWERED(not_equal)},
    {"&", 2, TAKES_CONDITIONS, STAYS_WHOLE, LOWERED(both)},
    {"|", 2, TAKES_CONDITIONS, STAYS_WHOLE, LOWERED(either)},
    {"~", 1, TAKES_CONDITIONS, INVERTS, LOWERED(invert)},
    {"where", 3, TAKES_REAL_FIRST, STAYS_WHOLE, LOWERED(where)},
    {"abs", 1, TAKES_ANY, STAYS_WHOLE, STEP_OR(ABS, magnitude)},
    {"sqrt", 1, TAKES_ANY, MAKES_REAL, STEP_OR(SQRT, square_root)},
    {"exp", 1, TAKES_ANY, MAKES_REAL, STEP_OR(EXP, exponential)},
    {"log", 1, TAKES_ANY, MAKES_REAL, STEP_OR(LOG, logarithm)},
    {"log10", 1, TAKES_ANY, MAKES_REAL, STEP_OR(LOG10, logarithm10)},
    {"sin", 1, TAKES_ANY, MAKES_REAL, STEP_OR(SIN, sine)},
    {"cos", 1, TAKES_ANY, MAKES_REAL, STEP_OR(COS, cosine)},
    {"tan", 1, TAKES_ANY, MAKES_REAL, STEP_OR(TAN, tangent)},
    {"tanh", 1, TAKES_ANY, MAKES_REAL, STEP_OR(TANH, hyperbolic_tangent)},
    {"sinh", 1, TAKES_ANY, MAKES_REAL, STEP_OR(SINH, hyperbolic_sine)},
    {"cosh", 1, TAKES_ANY, MAKES_REAL, STEP_OR(COSH, hyperbolic_cosine)},
    {"arcsin", 1, TAKES_ANY, MAKES_REAL, STEP_OR(ARCSIN, arc_sine)},
    {"arccos", 1, TAKES_ANY, MAKES_REAL, STEP_OR(ARCCOS, arc_cosine)},
    {"arctan", 1, TAKES_ANY, MAKES_REAL, STEP_OR(ARCTAN, arc_tangent)},
    {"hypot", 2, TAKES_REALS, MAKES_REAL, STEP(HYPOT)},
    {"arctan2", 2, TAKES_REALS, MAKES_REAL, STEP(ARCTAN2)},
    {"floor", 1, TAKES_REALS, STAYS_WHOLE, STEP(FLOOR)},
    {"ceil", 1, TAKES_REALS, STAYS_WHOLE, STEP(CEIL)},
    {"round", 1, TAKES_ANY, STAYS_WHOLE, STEP_OR(ROUND, round_parts)},
    {"clip", 3, TAKES_REALS, STAYS_WHOLE, LOWERED(clip)},
    {"isnan", 1, TAKES_ANY, STAYS_WHOLE, LOWERED(value_is_nan)},
    {"sign", 1, TAKES_REALS, STAYS_WHOLE, LOWERED(sign)},
    {"minimum", 2, TAKES_REALS, STAYS_WHOLE, STEP(MINIMUM)},
    {"maximum", 2, TAKES_REALS, STAYS_WHOLE, STEP(MAXIMUM)},
    {"isfinite", 1, TAKES_ANY, STAYS_WHOLE, LOWERED(is_finite)},
    {"real", 1, TAKES_ANY, STAYS_WHOLE, LOWERED(real_part)},
    {"imag", 1, TAKES_ANY, STAYS_WHOLE, LOWERED(imaginary_part)},
    {"conj", 1, TAKES_ANY, STAYS_WHOLE, LOWERED(conjugate)},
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
