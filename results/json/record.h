/* Structs to JSON objects and back, by a table of each struct's members. */
#pragma once

#include "results/json/values.h"
#include "results/parts.h"

typedef enum {
    TL_MEMBER_TEXT,
    TL_MEMBER_NUMBER,
    TL_MEMBER_WHOLE,
    TL_MEMBER_BOOLEAN,
    TL_MEMBER_ANSWER,
    TL_MEMBER_INTERVAL,
    TL_MEMBER_TEXTS,
    TL_MEMBER_NUMBERS,
    TL_MEMBER_WHOLES,
    TL_MEMBER_SIZES,
    TL_MEMBER_CHOICE,  /* an enum, written as a word */
    TL_MEMBER_SCHEMA,  /* the schema's number, which no struct holds */
    TL_MEMBER_INLINE,  /* a struct whose members are written as its owner's */
    TL_MEMBER_OBJECT,  /* a struct */
    TL_MEMBER_POINTER, /* to a struct, or NULL for null */
    TL_MEMBER_LIST,    /* a TL_LIST of structs */
} tl_member_kind;

/* The kind of a plain member, so that no table can be at odds with its struct. */
#define TL_MEMBER_KIND(type, member)                                                               \
    _Generic(((type *)0)->member, /* NOLINT(bugprone-macro-parentheses) */                         \
        const char *: TL_MEMBER_TEXT,                                                              \
        double: TL_MEMBER_NUMBER,                                                                  \
        int64_t: TL_MEMBER_WHOLE,                                                                  \
        bool: TL_MEMBER_BOOLEAN,                                                                   \
        tl_answer: TL_MEMBER_ANSWER,                                                               \
        tl_interval: TL_MEMBER_INTERVAL,                                                           \
        tl_texts: TL_MEMBER_TEXTS,                                                                 \
        tl_numbers: TL_MEMBER_NUMBERS,                                                             \
        tl_wholes: TL_MEMBER_WHOLES,                                                               \
        tl_sizes: TL_MEMBER_SIZES)

/* How an empty text or list, a false or a null is written. */
typedef enum { TL_EMPTY_AS_IT_IS, TL_EMPTY_AS_NULL, TL_EMPTY_LEFT_OUT } tl_empty_rule;

typedef struct tl_record_type tl_record_type;

typedef struct {
    const char *key;
    tl_member_kind kind;
    size_t offset;
    const tl_record_type *type; /* of the struct or structs that it is or holds */
    const char *const *choices; /* the first is "", for null */
    tl_empty_rule empty;
    bool (*when)(const void *record); /* it is written only if this holds; may be NULL */
} tl_record_member;

struct tl_record_type {
    size_t size;
    const tl_record_member *members; /* ended by one with no key */
};

enum { TL_SCHEMA = 1 };

/* NULL if memory ran out. */
json_t *tl_record_write(const tl_record_type *type, const void *record);

/* Fills a struct that is all zero. What the value lacks, or has in another type, is unknown. Needs
 * the arena's guard. */
void tl_record_read(tl_arena *arena, const tl_record_type *type, const json_t *object,
                    void *record);
