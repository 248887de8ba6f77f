/* Small arithmetic for the cost models, inline because a libm call would show in their time. */
#ifndef WTL_BASE_APPROX_H
#define WTL_BASE_APPROX_H

#include <math.h>
#include <stdint.h>

static inline double wtl_min(double a, double b)
{
    return a < b ? a : b;
}

static inline double wtl_max(double a, double b)
{
    return a > b ? a : b;
}

static inline double wtl_clamp(double x, double low, double high)
{
    return wtl_max(wtl_min(x, high), low);
}

/* For optional members, where 0 means a default. */
static inline double wtl_or(double x, double otherwise)
{
    return x > 0 ? x : otherwise;
}

/* ceil() of x >= 0. From 2^52 up, every double is whole. */
static inline double wtl_ceil(double x)
{
    if (!(x < 0x1p52))
        return x;

    const double whole = (double)(int64_t)x;

    return whole < x ? whole + 1 : whole;
}

/* A count x >= 0 that missed a whole number by a rounding error, as 3 x (128 / 3) may. Left so, it
 * would start another tile. */
static inline double wtl_snap(double x)
{
    const double whole = x < 0x1p51 ? (double)(int64_t)(x + 0.5) : x;

    return fabs(x - whole) <= 1e-12 * x ? whole : x;
}

static inline double wtl_round_up(double x, double step)
{
    return wtl_ceil(x / step) * step;
}

/* The smallest of low, 2 low, 4 low ... high that holds x, or else high. */
static inline double wtl_doubled_to(double x, double low, double high)
{
    while (low < x && low < high)
        low *= 2;
    return low;
}

/* Time of two demands that overlap loosely: 1.41 times either when they are equal. */
static inline double wtl_norm2(double a, double b)
{
    return sqrt(a * a + b * b);
}

/* Time of two demands that a pipeline overlaps well: 1.19 times either when they are equal. */
static inline double wtl_norm4(double a, double b)
{
    return sqrt(wtl_norm2(a * a, b * b));
}

/* From a at share 0 to b at share 1. */
static inline double wtl_mix(double a, double b, double share)
{
    return a + share * (b - a);
}

#endif
