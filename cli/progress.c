#include "cli/progress.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/messages.h"
#include "support/clock.h"
#include "support/units.h"

#define REDRAW_SECONDS 0.1 /* drawing wakes the terminal, which would disturb the samples */

enum { BAR_WIDTH = 24 };

static bool has_terminal(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDERR_FILENO) && !(kind && strcmp(kind, "dumb") == 0);
}

void cli_progress_clear(void)
{
    if (has_terminal())
        fputs("\r\033[K", stderr);
}

typedef struct {
    cli_progress *progress;
    const char *text;
} shown_note;

static tl_status remember(void *context, tl_diag *diag)
{
    (void)diag;
    const shown_note *note = context;
    cli_progress *progress = note->progress;
    *tl_map_slot(&progress->arena, &progress->notes_shown, note->text, strlen(note->text)) =
        progress;
    return TL_OK;
}

static void show_note(const tl_source *source, const tl_note *note, void *context)
{
    cli_progress *progress = context;
    tl_diag ignored; /* a note that cannot be remembered is only shown again */
    if (tl_map_get(&progress->notes_shown, note->text, strlen(note->text)))
        return;
    tl_arena_guard(&progress->arena, remember, &(shown_note){progress, note->text}, &ignored);
    cli_print_message(source, note->span, note->is_warning ? "warning" : "note", note->text);
}

static void show_sample(const tl_progress *sample, void *context)
{
    (void)context;
    cli_progress_clear();
    fprintf(stderr, "%s%s%s %d: %s\n", sample->activity, sample->subject[0] ? " " : "",
            sample->subject, sample->done, tl_show_seconds(sample->seconds).text);
}

static void draw(const tl_progress *state, void *context)
{
    cli_progress *progress = context;
    if (!state) {
        cli_progress_clear();
        return;
    }
    if (tl_now() < progress->next_drawing && state->activity == progress->activity)
        return;
    progress->next_drawing = tl_now() + REDRAW_SECONDS;
    progress->activity = state->activity;
    fprintf(stderr, "\r\033[K%s %.24s", state->activity, state->subject ? state->subject : "");
    if (state->round > 0) {
        fprintf(stderr, ": round %" PRId64 ", %" PRId64 " cells", state->round, state->cells);
    } else if (state->total > 0) {
        int filled = (int)((int64_t)BAR_WIDTH * state->done / state->total);
        fprintf(stderr, " [%.*s%*s] %d/%d", filled, "========================", BAR_WIDTH - filled,
                "", state->done, state->total);
    } else if (state->done > 0) {
        fprintf(stderr, " %d", state->done);
    }
    fflush(stderr);
}

void cli_progress_attach(cli_progress *progress, tl_monitor *monitor)
{
    *progress = (cli_progress){0};
    monitor->on_note = show_note;
    monitor->on_sample = show_sample;
    monitor->on_progress = has_terminal() ? draw : NULL;
    monitor->context = progress;
}

void cli_progress_free(cli_progress *progress)
{
    tl_arena_release(&progress->arena);
}
