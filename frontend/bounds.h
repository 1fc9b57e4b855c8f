/* The most that a program may ask for. docs/language.md states them. */
#pragma once

enum {
    TL_MAX_SOURCE_BYTES = 64 << 20,
    TL_MAX_NESTING = 1000,
    TL_MAX_RANK = 256,           /* of a tensor that the program names */
    TL_MAX_LIVE_INDICES = 4096,  /* of any one operation, taken from left to right */
    TL_MAX_OPERANDS = 100000,    /* of one product */
    TL_MAX_SUBSCRIPT_TERMS = 64, /* in the arithmetic and look-ups of one reference */
    TL_MAX_NOTES = 50,
};

#define TL_MAX_EXTENT 1000000000000000 /* a double holds every position exactly */
