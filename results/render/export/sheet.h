/* A document as rows and columns, for CSV and Markdown. */
#pragma once

#include "results/document.h"

typedef enum {
    TL_SHEET_EMPTY,
    TL_SHEET_TEXT,
    TL_SHEET_NUMBER,
    TL_SHEET_BOOLEAN,
    TL_SHEET_INTERVAL,
} tl_sheet_kind;

typedef struct {
    const char *key;   /* the column's heading in CSV; NULL leaves it out of there */
    const char *title; /* in Markdown; likewise */
    tl_sheet_kind kind;
    const char *text;
    double number, high; /* an interval starts at `number` */
    bool is_true, is_milliseconds;
} tl_sheet_cell;

typedef TL_LIST(tl_sheet_cell) tl_sheet_row;

typedef struct {
    tl_sheet_row headings; /* only their keys and titles count */
    TL_LIST(tl_sheet_row) rows;
} tl_sheet;

/* Its variants, its types, or its results' back ends. */
tl_sheet tl_sheet_of_measurements(tl_arena *arena, const tl_document *document);
tl_sheet tl_sheet_of_failures(tl_arena *arena, const tl_document *document);
tl_sheet tl_sheet_of_gate(tl_arena *arena, const tl_document *document);
