/* A program on its way from text to graph, and the stages that take it there. A stage that meets
 * a mistake calls tl_refuse, which does not return; all of a program lives in its arena. */
#pragma once

#include "frontend/bounds.h"
#include "frontend/data/cells.h"
#include "frontend/frontend.h"
#include "frontend/strategy.h"

enum { TL_UNSIZED = -1 };

typedef struct tl_symbol tl_symbol;
typedef struct tl_term tl_term;
typedef struct tl_variable tl_variable;
typedef struct tl_named_tensor tl_named_tensor;
typedef TL_LIST(tl_term *) tl_term_list;
typedef TL_LIST(tl_variable *) tl_variable_list;

/* Axes and indices that must have one size are joined into a set, whose root speaks for it. */
typedef struct tl_dimension {
    struct tl_dimension *parent;
    int height;
    int64_t size;
    const char *origin; /* of the size, to follow it in a sentence: "in A" */
    tl_span span;
    tl_symbol *domain;
    tl_members *members;
    int64_t min_size;        /* that holds every fact of the tables */
    int64_t reach;           /* one past the highest position that a subscript reads */
    int64_t stated_size;     /* that holds every constant of the facts, rules and pieces */
    bool has_named_rows;     /* a table or a fact has names, not positions, in a column of it */
    bool has_facts;          /* rules read it from a relation or a file, or it is a relation's */
    bool is_random;          /* it is an axis of a random input */
    bool has_stated_members; /* from facts or rules */
    bool is_ordered;         /* tl_order_members has seen it */
    bool is_numeric;         /* its members are sorted, and start with numbers */
    bool is_written;         /* it ends at the highest position that pieces write */
    bool has_arithmetic;     /* in a subscript */
    bool is_waiting;         /* for the size of an index in such arithmetic */
    bool is_defaulted;
} tl_dimension;

/* What follows `IN`, or the colon of a declaration. */
typedef struct {
    bool is_given;
    tl_symbol *domain; /* NULL for a number */
    int64_t size;
    tl_term *formula; /* in its place: arithmetic on other sizes */
    tl_span span;
} tl_sizing;

typedef struct {
    tl_dimension *dimension;
    tl_term *formula;
} tl_computed_size;

/* One index: of a binder, or free in one statement. */
struct tl_variable {
    tl_symbol *name;
    tl_span span;
    tl_sizing sizing;
    tl_dimension *dimension;
    int number;         /* in its statement */
    bool is_loose;      /* neither on the left nor bound */
    bool may_be_member; /* loose and undeclared */
    bool is_member;
    bool is_argument; /* stands in round brackets, as a constant in a rule would */
    int64_t position; /* of a member */
    tl_int_list uses; /* the serial numbers of its terms, if it is implicitly summed or a rule's */
    tl_variable *shadowed;
};

typedef enum {
    TL_TERM_NUMBER,
    TL_TERM_NAME, /* until names are resolved */
    TL_TERM_INDEX,
    TL_TERM_MEMBER,
    TL_TERM_SIZE,
    TL_TERM_REFERENCE,
    TL_TERM_SUM,     /* a chain of + and - */
    TL_TERM_PRODUCT, /* a chain of *, / and % */
    TL_TERM_SIGN,
    TL_TERM_POWER,
    TL_TERM_FUNCTION,
    TL_TERM_COMPARISON,
    TL_TERM_NOT,
    TL_TERM_AND, /* a chain */
    TL_TERM_OR,  /* a chain */
    TL_TERM_IMPLIES,
    TL_TERM_IF,
    TL_TERM_BINDER,
} tl_term_kind;

typedef enum {
    TL_BIND_SUM,
    TL_BIND_PROD,
    TL_BIND_MAX,
    TL_BIND_MIN,
    TL_BIND_LOGSUMEXP,
    TL_BIND_MEAN,
    TL_BIND_SOFTMAX,
    TL_BIND_ARGMAX,
    TL_BIND_ARGMIN,
    TL_BIND_EXISTS,
    TL_BIND_FORALL,
    TL_BINDER_COUNT
} tl_binder;

struct tl_term {
    tl_term_kind kind;
    tl_op op;   /* of a function or a comparison; `step` is TL_OP_GT */
    tl_op join; /* what stands before it in a sum or a product */
    tl_binder binder;
    int serial;        /* its place in its statement, parents first */
    bool is_bracketed; /* stands in round brackets */
    bool is_round;     /* a reference with round brackets */
    bool is_negated;   /* an atom under NOT in a rule */
    bool is_piece;     /* the left side of an equation in pieces */
    tl_span span;
    double value; /* of a number, a member or a size */
    tl_symbol *symbol;
    tl_variable *index;
    tl_term *loss; /* of GRAD, which is a reference to the tensor that it differentiates by */
    tl_term_list args;
    tl_variable_list bound;  /* by a binder */
    tl_variable_list summed; /* over this term, by the rules for equations */
};

/* The cells that a file or the program lists for an input, sorted and merged. */
typedef struct {
    tl_cell_list cells;
    double *distinct; /* as in tl_spread */
} tl_given_cells;

/* Where an input's values come from: the file, else the values in place, else the distribution. */
typedef struct {
    const char *path;
    tl_data_file *file;
    int64_t *shape; /* of the values in place */
    TL_LIST(double) values;
    tl_distribution distribution;
    bool has_distribution; /* that the program states */
    double parameters[2];
    bool is_complex;                  /* each of the values in place is then two */
    bool has_background, has_density; /* ELSE and DENSITY */
    double background, density;

    /* A relation's values are its facts and its file's together, and are never random. */
    bool is_relation;
    tl_term_list facts; /* references whose subscripts have their positions in `value` */

    tl_given_cells *given; /* of a relation or a table, once it is lowered */
} tl_filling;

static inline double tl_background_of(const tl_filling *filling)
{
    return filling->has_background && !filling->is_relation ? filling->background : 0;
}

typedef enum { TL_INPUT, TL_EQUATION, TL_FORMULA, TL_FACT, TL_RULE } tl_statement_kind;

typedef struct {
    tl_statement_kind kind;
    tl_span span;
    int line;
    tl_term *left;   /* a reference; a formula's has only its name */
    tl_term *right;  /* NULL for an input or a fact; a rule's is an AND of its literals */
    tl_reducer sign; /* SUM for +=, MAX for max=, MIN for min=, and NONE for = */
    tl_filling *filling;
    tl_variable_list variables, axes;
    int first_reference, end_reference; /* what it reads, among the program's references */
} tl_statement;

typedef TL_LIST(tl_statement *) tl_statement_list;
typedef TL_LIST(tl_named_tensor *) tl_named_tensor_list;

/* Defined tensors that all depend on each other, or else one alone. */
typedef struct {
    tl_named_tensor_list tensors;
    bool is_cycle;
} tl_stratum;

/* A tensor that the program names. */
struct tl_named_tensor {
    tl_symbol *name;
    tl_span span;
    int rank;
    tl_dimension *axes;
    tl_symbol **axis_names;   /* the first index on each axis, if any */
    tl_statement *definition; /* the first of its pieces; NULL for an input */
    tl_statement_list pieces; /* its equations or its rules */
    tl_named_tensor *facts;   /* the input, of the same name and axes, that its rules add to */
    tl_stratum *stratum;
    tl_filling *filling;
    tl_named_tensor *primal; /* of `d_X`, an input or a result that --grad adds: X */
    int number;              /* among the program's tensors */
    bool is_declared, is_round, is_output, is_suspected, is_loaded;
    bool is_complex;
    bool is_read; /* from outside its stratum */
    int read_count;
    int64_t position_limit; /* of a look-up: its values are below this. Else TL_UNSIZED */
    tl_node *node;
};

/* Each spelling has one, which holds everything that goes by that name. */
struct tl_symbol {
    const char *text;
    tl_named_tensor *array;
    tl_dimension *domain;
    tl_sizing declared; /* as an index */
    tl_dimension *declared_dimension;
    const tl_size *given;  /* by --domains */
    tl_variable *variable; /* in scope, while names are resolved */
    bool is_index, is_scalar, is_member, is_variable, is_quoted, is_listed;
    bool has_definition;           /* by an equation or a rule, anywhere in the file */
    bool is_stated;                /* declared or defined as a tensor, anywhere in the file */
    bool has_no_axes;              /* where it is declared or defined, anywhere in the file */
    bool is_in_rules;              /* as the tensor of an atom or a fact */
    tl_symbol *member_of;          /* the first domain that lists it */
    int index_in, tensor_in;       /* the last statement, from 1, that used it so */
    const tl_statement *judged_in; /* the last one with this scalar in a subscript */
    bool is_look_up;               /* there */
};

typedef struct tl_ast {
    tl_arena arena;
    tl_module module;
    uint64_t seed;
    tl_map symbols;
    TL_LIST(tl_symbol *) names; /* in order of appearance */
    tl_statement_list statements;
    tl_named_tensor_list arrays, inputs, outputs;
    TL_LIST(tl_stratum *) strata;             /* each after those that it reads */
    tl_term_list references;                  /* all of them, in order */
    tl_term_list requested;                   /* the names after `output` */
    TL_LIST(tl_computed_size) computed_sizes; /* that are still to be worked out */
    TL_LIST(tl_note) notes;
    const tl_strategy *strategy;
    bool has_chosen_strategy, has_reviewed_outputs, has_gradients;
    tl_map files; /* by input name */

    /* Only while it compiles. */
    const tl_source *source;
    const struct tl_ast *first;
    tl_diag *diag;
    tl_span other; /* the second place of the next refusal */
    jmp_buf refusal;
} tl_ast;

/* The stages, in order. An einsum string takes the place of the text that is parsed. */
void tl_parse(tl_ast *program);
void tl_parse_einsum(tl_ast *program);
void tl_resolve_names(tl_ast *program);
void tl_find_strata(tl_ast *program);
void tl_check_cycles(tl_ast *program);
void tl_gather_facts(tl_ast *program);
void tl_choose_outputs(tl_ast *program);
void tl_add_asked_gradients(tl_ast *program);
void tl_attach_data(tl_ast *program);
void tl_join_dimensions(tl_ast *program);
void tl_read_tables(tl_ast *program);
void tl_number_constants(tl_ast *program);
void tl_number_members(tl_ast *program);
void tl_size_asked_gradients(tl_ast *program);
void tl_find_complex(tl_ast *program);
void tl_place_sums(tl_ast *program);
void tl_settle_sizes(tl_ast *program);
void tl_check_writes(tl_ast *program);
void tl_list_sizes(tl_ast *program);
void tl_warn_of_typos(tl_ast *program);
void tl_warn_of_random_inputs(tl_ast *program);
void tl_warn_of_rules(tl_ast *program);
void tl_find_if_relational(tl_ast *program);
void tl_lower(tl_ast *program);
void tl_number_lines(tl_ast *program);

/* Why a cycle of equations is no recurrence. */
typedef struct {
    const char *problem; /* follows a tensor's name */
    const char *advice;
    tl_span span;
} tl_cycle_fault;

/* For lowering: refuses such a cycle, unless it is a fixpoint. */
void tl_check_fixpoint(tl_ast *program, const tl_stratum *stratum, const tl_cycle_fault *fault);

/* Works out the sizes that are arithmetic on sizes which are known by now. */
void tl_compute_sizes(tl_ast *program);

/* Two steps that tl_read_tables takes once every index that is no member has joined its axes. */
void tl_join_written_axes(tl_ast *program);
void tl_find_named_axes(tl_ast *program);

/* The advice may be NULL. */
_Noreturn void tl_refuse(tl_ast *program, tl_span span, const char *advice, const char *format, ...)
    TL_PRINTF(4, 5);

/* Refuses with the diagnostic that a failed call has left, unless the status is TL_OK. */
void tl_require(tl_ast *program, tl_span span, tl_status status);

void tl_remark(tl_ast *program, tl_span span, bool is_warning, const char *format, ...)
    TL_PRINTF(4, 5);

#define TL_COMPLEX_GRADIENT_ADVICE "write the real and the imaginary parts as tensors of their own"

#define TL_TEXT(program, ...) tl_arena_printf(&(program)->arena, __VA_ARGS__)

/* Advice that names `best`, or `otherwise` if that is NULL. */
const char *tl_did_you_mean(tl_ast *program, const char *best, const char *otherwise);

/* The text there on one line, shortened in the middle if it is long. */
const char *tl_excerpt(tl_ast *program, tl_span span);
int tl_line_of(const tl_ast *program, tl_span span);

tl_symbol *tl_intern(tl_ast *program, const char *text, size_t length);
tl_symbol *tl_find_symbol(const tl_ast *program, const char *text);
tl_term *tl_term_create(tl_ast *program, tl_term_kind kind, tl_span span);
void tl_term_append(tl_ast *program, tl_term *term, tl_term *arg);

/* The file that gives an input its values, opened once for a source. */
tl_data_file *tl_open_data(tl_ast *program, const char *name, const char *path, tl_span span);

/* Says in an input's new node whether it is sparse, before any load of it is made. */
void tl_choose_storage(tl_ast *program, tl_named_tensor *input);
void tl_release_data(tl_ast *program);

tl_dimension *tl_dimension_create(tl_ast *program);
tl_dimension *tl_domain_named(tl_ast *program, tl_symbol *name);
tl_dimension *tl_dimension_root(tl_dimension *dimension);
void tl_dimension_set(tl_dimension *dimension, int64_t size, const char *origin, tl_span span);

/* Joins a subscript that is an index to its axis. */
void tl_join_subscript(tl_ast *program, const tl_term *reference, int axis);

/* Joins two sets unless their sizes differ. */
void tl_join_if_alike(tl_dimension *a, tl_dimension *b);

/* Of an index, or of what `size(...)` names. */
tl_dimension *tl_dimension_measured(const tl_term *term);

static inline int64_t tl_dimension_size(tl_dimension *dimension)
{
    return tl_dimension_root(dimension)->size;
}

static inline bool tl_has_declared_members(const tl_dimension *axis)
{
    return axis->members && axis->members->is_declared;
}

static inline tl_dimension *tl_axis_of(const tl_term *reference, int axis)
{
    return tl_dimension_root(&reference->symbol->array->axes[axis]);
}

static inline bool tl_is_clause(const tl_statement *statement)
{
    return statement->kind == TL_FACT || statement->kind == TL_RULE;
}

/* What a rule's literal affirms or denies. */
static inline tl_term *tl_without_not(tl_term *literal)
{
    return literal->kind == TL_TERM_NOT ? literal->args.items[0] : literal;
}

/* Whether a rule's variable is `_`. */
static inline bool tl_is_wildcard(const tl_symbol *name)
{
    return name->text[0] == '_' && name->text[1] == '\0';
}

static inline const char *tl_plural(int64_t count, const char *one, const char *many)
{
    return count == 1 ? one : many;
}
