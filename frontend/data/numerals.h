/* The numbers that a cell of a table can spell. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A whole number from 0 to 10^15, written as 7, 007, 7.0 or 7.00e+00. */
bool tl_cell_position(const char *cell, int64_t *position);

/* Digits alone, however many, perhaps after a minus. */
bool tl_cell_is_whole(const char *cell);

/* A number with that decimal mark and perhaps grouped thousands, or a truth value. */
bool tl_cell_value(const char *cell, char decimal, double *value);
bool tl_cell_is_value(const char *cell);

/* What programs write where they have no number, such as NA or #DIV/0!. */
bool tl_cell_is_missing(const char *cell);
