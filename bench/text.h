/* Documents as text for people. The caller checks the stream. */
#pragma once

#include <jansson.h>
#include <stdio.h>

void tl_print_result(FILE *out, const json_t *result);
void tl_print_comparison(FILE *out, const json_t *comparison);
void tl_print_precision(FILE *out, const json_t *precision);
