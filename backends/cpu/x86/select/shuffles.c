/* Moves between lanes. A shuffle is seen as one of 4-byte words, and takes the cheapest instruction
 * whose pattern it has. */
#include "backends/cpu/x86/select/selector.h"
#include "support/integer.h"

enum { MAX_WORDS = 16, QUAD = 4, ANY = -1 };

typedef struct {
    LLVMValueRef sources[2];
    int count, source_words;
    int picks[MAX_WORDS]; /* MAX_WORDS times the source, plus the word of it; or ANY */
    bool has_two_sources;
} shuffle;

static shuffle describe_alone(LLVMValueRef ir, tl_x86_shape from, tl_x86_shape to)
{
    shuffle h = {.sources = {LLVMGetOperand(ir, 0), LLVMGetOperand(ir, 1)},
                 .count = to.bytes / 4,
                 .source_words = from.bytes / 4};
    int words = to.lane_bytes / 4;
    bool is_used[2] = {false};
    for (int i = 0; i < h.count; i++) {
        int lane = LLVMGetMaskValue(ir, (unsigned)(i / words)), source = lane >= from.lanes;
        bool is_defined = lane >= 0 && !LLVMIsUndef(h.sources[source]);
        h.picks[i] = is_defined ? source * MAX_WORDS + lane % from.lanes * words + i % words : ANY;
        is_used[source] |= is_defined;
    }
    h.has_two_sources = is_used[0] && is_used[1];
    for (int i = 0; !h.has_two_sources && i < h.count; i++)
        h.picks[i] %= MAX_WORDS;
    if (!h.has_two_sources)
        h.sources[0] = h.sources[1] = h.sources[is_used[1]];
    return h;
}

/* A first source that only rearranges one vector is looked through. */
static shuffle describe(tl_x86_selector *s, LLVMValueRef ir, tl_x86_shape from, tl_x86_shape to)
{
    shuffle h = describe_alone(ir, from, to);
    LLVMValueRef first = h.sources[0];
    if (!h.has_two_sources || !tl_x86_may_absorb(s, first, LLVMShuffleVector) ||
        LLVMTypeOf(LLVMGetOperand(first, 0)) != LLVMTypeOf(first))
        return h;
    shuffle inner = describe_alone(first, from, from);
    if (inner.has_two_sources)
        return h;
    h.sources[0] = inner.sources[0];
    for (int i = 0; i < h.count; i++)
        if (h.picks[i] != ANY && h.picks[i] < MAX_WORDS)
            h.picks[i] = inner.picks[h.picks[i]];
    return h;
}

/* Whether it takes runs of that many words, the first from `first` and the next ones `step` on. */
static bool takes_runs(const shuffle *h, int first, int length, int step)
{
    for (int i = 0; i < h->count; i++)
        if (h->picks[i] != ANY && h->picks[i] != first + i % length + i / length * step)
            return false;
    return true;
}

static tl_x86_instruction insertion(tl_x86_value *low, int bytes)
{
    tl_x86_instruction in =
        tl_x86_on_vectors(bytes == 16 ? X86_VINSERT16 : X86_VINSERT32, 2 * bytes, low, NULL);
    in.memory_bytes = bytes;
    in.immediate = 1;
    return in;
}

tl_x86_value *tl_x86_join(tl_x86_selector *s, tl_x86_value *low, tl_x86_value *high, int bytes)
{
    tl_x86_instruction in = insertion(low, bytes);
    in.inputs[X86_RM] = high;
    return tl_x86_make(s, X86_VECTORS, in);
}

tl_x86_value *tl_x86_extract(tl_x86_selector *s, tl_x86_value *whole, int bytes, int number)
{
    if (number == 0)
        return whole;
    return tl_x86_make(s, X86_VECTORS,
                       (tl_x86_instruction){.op = bytes == 16 ? X86_VEXTRACT16 : X86_VEXTRACT32,
                                            .bytes = bytes * number < 32 ? 32 : 64,
                                            .inputs[X86_REG] = whole,
                                            .immediate = number});
}

static tl_x86_value *broadcast(tl_x86_selector *s, LLVMValueRef ir, tl_x86_shape shape,
                               LLVMValueRef vector)
{
    tl_x86_instruction in = tl_x86_on_vectors(
        shape.lane_bytes == 8 ? X86_VBROADCASTQ : X86_VBROADCAST, shape.bytes, NULL, NULL);
    in.memory_bytes = shape.lane_bytes;
    if (tl_x86_splat_source(ir))
        tl_x86_set_operand(s, &in, tl_x86_splat_source(ir));
    if (!in.is_memory)
        in.inputs[X86_RM] = tl_x86_value_of(s, vector);
    return tl_x86_make(s, X86_VECTORS, in);
}

static bool is_within_quads(const shuffle *h)
{
    for (int i = 0; i < h->count; i++)
        if (h->picks[i] != ANY && h->picks[i] % MAX_WORDS / QUAD != i / QUAD)
            return false;
    return true;
}

/* The one pattern of each 16 bytes, as QUAD times the source plus the word; false if none. */
static bool find_quad(const shuffle *h, int quad[QUAD])
{
    for (int i = 0; i < QUAD; i++)
        quad[i] = ANY;
    for (int i = 0; i < h->count; i++) {
        int pick = h->picks[i], in_quad = pick / MAX_WORDS * QUAD + pick % QUAD;
        if (pick == ANY)
            continue;
        if (quad[i % QUAD] != ANY && quad[i % QUAD] != in_quad)
            return false;
        quad[i % QUAD] = in_quad;
    }
    return is_within_quads(h);
}

/* NULL unless it interleaves its sources, or takes each half of a quad from one of them. */
static tl_x86_value *shuffle_quads(tl_x86_selector *s, const shuffle *h, const int *quad)
{
    tl_x86_instruction in = tl_x86_on_vectors(X86_VSHUF, 4 * h->count, NULL, NULL);
    int sources[2] = {ANY, ANY};
    bool has_halves = true, takes_low = true, takes_high = true;
    for (int i = 0; i < QUAD; i++) {
        if (quad[i] == ANY)
            continue;
        has_halves &= sources[i / 2] == ANY || sources[i / 2] == quad[i] / QUAD;
        sources[i / 2] = quad[i] / QUAD;
        in.immediate |= quad[i] % QUAD << 2 * i;
        takes_low &= quad[i] == i % 2 * QUAD + i / 2;
        takes_high &= quad[i] == i % 2 * QUAD + i / 2 + 2;
    }
    if (has_halves)
        return tl_x86_binary(s, in, h->sources[sources[0] == 1], h->sources[sources[1] == 1]);
    in.op = takes_low ? X86_VUNPCKL : X86_VUNPCKH;
    return takes_low || takes_high ? tl_x86_binary(s, in, h->sources[0], h->sources[1]) : NULL;
}

/* On AVX2: one source, with the words that are wanted of it in their places. */
static tl_x86_value *arrange(tl_x86_selector *s, const shuffle *h, int source, int32_t *taken)
{
    int32_t words[MAX_WORDS] = {0};
    bool moves = false, crosses = false;
    *taken = 0;
    for (int i = 0; i < h->count; i++)
        if (h->picks[i] != ANY && h->picks[i] / MAX_WORDS == source) {
            words[i] = h->picks[i] % MAX_WORDS;
            moves |= words[i] != i;
            crosses |= words[i] / QUAD != i / QUAD;
            *taken |= 1 << i;
        }
    tl_x86_value *value = tl_x86_value_of(s, h->sources[source]);
    tl_x86_value *places = tl_x86_constant(s, X86_VECTORS, words, 32);
    return crosses ? tl_x86_make_vector(s, X86_VPERM, 32, places, value)
           : moves ? tl_x86_make_vector(s, X86_VPERMIL, 32, value, places)
                   : value;
}

/* Moves across the halves are slow. One is enough if each source gives two places of a quad at
 * most, as when every other cell is read; else NULL. */
static tl_x86_value *gather_then_permute(tl_x86_selector *s, const shuffle *h)
{
    int quad[QUAD] = {ANY, ANY, ANY, ANY};
    int32_t words[MAX_WORDS] = {0};
    for (int i = 0; i < h->count; i++) {
        if (h->picks[i] == ANY)
            continue;
        int source = h->picks[i] / MAX_WORDS, word = h->picks[i] % MAX_WORDS;
        int wanted = source * QUAD + word % QUAD, place = 2 * source;
        place += quad[place] != ANY && quad[place] != wanted;
        if (quad[place] != ANY && quad[place] != wanted)
            return NULL;
        quad[place] = wanted;
        words[i] = word / QUAD * QUAD + place;
    }
    shuffle whole = *h;
    whole.count = h->source_words;
    return tl_x86_make_vector(s, X86_VPERM, 32, tl_x86_constant(s, X86_VECTORS, words, 32),
                              shuffle_quads(s, &whole, quad));
}

static tl_x86_value *permute_and_blend(tl_x86_selector *s, const shuffle *h)
{
    tl_x86_instruction in = tl_x86_on_vectors(X86_VBLEND, 32, NULL, NULL);
    in.inputs[X86_VVVV] = arrange(s, h, 0, &in.immediate);
    if (!h->has_two_sources)
        return in.inputs[X86_VVVV];
    in.inputs[X86_RM] = arrange(s, h, 1, &in.immediate);
    return tl_x86_make(s, X86_VECTORS, in);
}

static tl_x86_value *permute_two(tl_x86_selector *s, const shuffle *h)
{
    int width = (int)tl_max(QUAD, tl_max(h->count, h->source_words));
    int32_t words[MAX_WORDS] = {0};
    for (int i = 0; i < h->count; i++)
        words[i] =
            h->picks[i] == ANY ? 0 : h->picks[i] / MAX_WORDS * width + h->picks[i] % MAX_WORDS;
    bool keeps_source = !h->has_two_sources && width > QUAD;
    tl_x86_instruction in =
        tl_x86_on_vectors(keeps_source ? X86_VPERM : X86_VPERMT2, 4 * width,
                          tl_x86_constant(s, X86_VECTORS, words, sizeof words), NULL);
    in.inputs[X86_REG] = keeps_source ? NULL : tl_x86_value_of(s, h->sources[0]);
    tl_x86_set_operand(s, &in, h->sources[1]);
    return tl_x86_make(s, X86_VECTORS, in);
}

/* In a table of two vectors, at places that are not constant. */
tl_x86_value *tl_x86_select_look_up(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_instruction in = tl_x86_on_vectors(X86_VPERMT2, tl_x86_shape_of(s, ir).bytes,
                                              tl_x86_operand(s, ir, 1), tl_x86_operand(s, ir, 2));
    in.inputs[X86_REG] = tl_x86_operand(s, ir, 0);
    return tl_x86_make(s, X86_VECTORS, in);
}

tl_x86_value *tl_x86_select_shuffle(tl_x86_selector *s, LLVMValueRef ir)
{
    tl_x86_shape from = tl_x86_shape_of(s, LLVMGetOperand(ir, 0)), to = tl_x86_shape_of(s, ir);
    if (to.is_truth && tl_x86_splat_source(ir))
        return tl_x86_operand(s, ir, 0);
    if (s->has_declined || to.is_truth || to.lane_bytes < 4 || from.parts > 1 || to.parts > 1)
        return tl_x86_decline(s);
    shuffle h = describe(s, ir, from, to);
    for (int piece = 0; piece * h.count < h.source_words; piece++)
        if ((piece == 0 || h.count >= QUAD) && takes_runs(&h, piece * h.count, h.count, 0))
            return tl_x86_extract(s, tl_x86_value_of(s, h.sources[0]), to.bytes, piece);
    if (takes_runs(&h, 0, to.lane_bytes / 4, 0))
        return broadcast(s, ir, to, h.sources[0]);
    if (to.bytes == 2 * from.bytes && from.bytes >= 16 &&
        takes_runs(&h, 0, h.source_words, MAX_WORDS))
        return tl_x86_binary(s, insertion(NULL, from.bytes), h.sources[0], h.sources[1]);
    int quad[QUAD];
    tl_x86_value *shuffled = find_quad(&h, quad) ? shuffle_quads(s, &h, quad) : NULL;
    if (!shuffled && !s->f->has_avx512 && h.has_two_sources && !is_within_quads(&h))
        shuffled = gather_then_permute(s, &h);
    return shuffled ? shuffled : (s->f->has_avx512 ? permute_two : permute_and_blend)(s, &h);
}

/* Only the first lane, and of a vector that has nothing else yet. */
tl_x86_value *tl_x86_select_lane(tl_x86_selector *s, LLVMValueRef ir)
{
    bool inserts = LLVMGetInstructionOpcode(ir) == LLVMInsertElement;
    tl_x86_shape shape = tl_x86_shape_of(s, ir);
    if (!LLVMIsNull(LLVMGetOperand(ir, 1 + inserts)) ||
        (inserts ? !LLVMIsUndef(LLVMGetOperand(ir, 0)) : shape.is_truth))
        return tl_x86_decline(s);
    return shape.is_truth
               ? tl_x86_mask_of(s, LLVMGetOperand(ir, 1), shape)
               : tl_x86_to_bank(s, tl_x86_operand(s, ir, inserts), shape.bank, shape.lane_bytes);
}
