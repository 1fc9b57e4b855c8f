/* Speed against error, for each number type. */
#pragma once

#include "bench/settings.h"

typedef struct {
    int64_t m, n, k;
} tl_product_size;

/* One problem in one type on one device. The report copies the strings. */
typedef struct {
    tl_product_size size; /* all zero for a program */
    const char *program;  /* its id, or NULL for a plain product */
    const char *backend, *device;
    tl_dtype dtype;
    bool converted; /* operands are only rounded to the type; the arithmetic is f32's */
    double seconds;
    double error; /* the largest difference from f64's result, over that result's largest value */
    double flops, bytes; /* of one run; for a product, 0 stands for the usual count */
    double peak_flops;   /* the device's in this type; 0 if not known */
    json_t *details;     /* more members for its JSON, or NULL; the table takes a reference */
} tl_precision_entry;

typedef struct tl_precision_table tl_precision_table;

tl_precision_table *tl_precision_table_create(void);        /* NULL if memory ran out */
void tl_precision_table_destroy(tl_precision_table *table); /* accepts NULL */
tl_status tl_precision_table_add(tl_precision_table *table, const tl_precision_entry *entry,
                                 tl_diag *diag);

/* The fastest entry of that size whose error is at most max_error, or NULL. It lasts until the next
 * addition. */
const tl_precision_entry *tl_precision_table_best(const tl_precision_table *table,
                                                  tl_product_size size, double max_error);

/* The document that docs/command.md describes. NULL if memory ran out. */
json_t *tl_precision_table_json(const tl_precision_table *table, double max_error);

/* Times and verifies each type on each back end, and adds the results: of a plain product, or of
 * the settings' program if `size` is NULL. `dtypes` has bit `1 << dtype` for each; 0 is all. */
tl_status tl_precision_measure(const tl_settings *settings, const tl_product_size *size,
                               unsigned dtypes, tl_precision_table *table, tl_diag *diag);

/* A whole table's document: of each size, or of the settings' program if there is none. It is also
 * set on TL_ERR_VERIFY and TL_INTERRUPTED. */
tl_status tl_precision_survey(const tl_settings *settings, const tl_product_size *sizes, int count,
                              unsigned dtypes, double max_error, json_t **document, tl_diag *diag);
