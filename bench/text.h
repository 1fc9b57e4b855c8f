/* Documents as text for people. The caller checks the stream. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdio.h>

void tl_print_result(FILE *out, const json_t *result);
void tl_print_comparison(FILE *out, const json_t *comparison);
void tl_print_precision(FILE *out, const json_t *precision);
void tl_print_passes(FILE *out, const json_t *passes);
void tl_print_devices(FILE *out, const json_t *devices);

/* Of a long plan only the costliest steps, unless `every_step`. */
void tl_print_explanation(FILE *out, const json_t *explanation, bool every_step);
