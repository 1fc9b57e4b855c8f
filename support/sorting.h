/* Sorting numbers. */
#pragma once

#include <stdlib.h>

/* For qsort, of doubles or of structs that start with one. */
static inline int tl_ascending(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* The median of at least one value. Sorts them. */
static inline double tl_sort_for_median(double *values, int count)
{
    qsort(values, (size_t)count, sizeof *values, tl_ascending);
    return values[(count - 1) / 2] / 2 + values[count / 2] / 2;
}
