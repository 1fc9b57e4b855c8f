/* Tries the examples of the manual. The words after a block's opening fence say how:
 *
 *     sh               a script that must succeed
 *     tl, tl NAME      a program that must compile; it is saved as NAME for the blocks below it
 *     console exact    commands after "$ ", which must print the other lines in that order
 *     console varies   commands that must succeed; the output shown depends on the machine
 *
 * A plain `console` block needs root, a GPU or a long time, and is not run. tests/api/tests.cmake
 * builds and runs the blocks of C. */
#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "tests/harness/command.h"
#include "tests/harness/programs.h"

typedef struct {
    const char *page;
    int folder, line;
    const char *tag, *text;
} example;

static int examples_tried, lines_compared;

static const char *next_line(const char *line)
{
    line += strcspn(line, "\n");
    return line + (*line != '\0');
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The examples of a page share a folder and a history. At first it holds only examples/. */
static command_result run_example(const example *e, const char *runner, const char *text)
{
    examples_tried++;
    write_scratch_file("block", text);
    return run_shell("mkdir -p %d && cd $_ && ln -sfn ../examples examples"
                     " && export XDG_DATA_HOME=$PWD/.data && %s ../block",
                     e->folder, runner);
}

static void check_success(const example *e, const char *runner, const char *text)
{
    check_status(run_example(e, runner, text), 0, e->page, e->line);
}

/* A command goes on after a backslash. Both buffers must be as long as the transcript. */
static void split_transcript(const char *transcript, char *commands, char *shown)
{
    bool goes_on = false;
    for (const char *line = transcript; *line; line = next_line(line)) {
        const char *start = starts_with(line, "$ ") ? line + 2 : line, *end = next_line(line);
        bool is_command = goes_on || start > line;
        strncat(is_command ? commands : shown, start, (size_t)(end - start));
        goes_on = is_command && end - start >= 2 && end[-2] == '\\';
    }
}

/* Lines that the manual leaves out are skipped; it marks them with "...". */
static void check_printed(const example *e, const char *shown, const char *printed)
{
    const char *rest = printed;
    for (const char *line = shown; *line; line = next_line(line)) {
        if (*line == '\n' || starts_with(line + strspn(line, " "), "...\n"))
            continue;
        while (*rest && strncmp(rest, line, (size_t)(next_line(line) - line)) != 0)
            rest = next_line(rest);
        if (!*rest) {
            FAIL("%s:%d shows the line\n%.*s\nbut the output is\n%s", e->page, e->line,
                 (int)strcspn(line, "\n"), line, printed);
            return;
        }
        rest = next_line(rest);
        lines_compared++;
    }
}

static void try_transcript(const example *e, bool is_exact)
{
    size_t size = strlen(e->text) + 1;
    char *commands = calloc(2, size);
    REQUIRE(commands);
    char *shown = commands + size;
    split_transcript(e->text, commands, shown);
    if (is_exact) /* it may show an error */
        check_printed(e, shown, run_example(e, "bash 2>&1", commands).out);
    else
        check_success(e, "bash -e -o pipefail", commands);
    free(commands);
}

static void try_example(const example *e)
{
    if (strcmp(e->tag, "sh") == 0) {
        check_success(e, "bash -e -o pipefail", e->text);
    } else if (strcmp(e->tag, "tl") == 0 || starts_with(e->tag, "tl ")) {
        check_success(e, "tlbench explain --emit tl", e->text);
        if (e->tag[2])
            CHECK_STATUS(run_shell("cp block %d/%s", e->folder, e->tag + 3), 0);
    } else if (strcmp(e->tag, "console exact") == 0) {
        try_transcript(e, true);
    } else if (strcmp(e->tag, "console varies") == 0) {
        try_transcript(e, false);
    } else if (starts_with(e->tag, "console ")) {
        FAIL("%s:%d has the unknown tag '%s'", e->page, e->line, e->tag);
    }
}

static void try_page(const char *page, int folder)
{
    char *text = read_program(page);
    example e = {page, folder, .text = NULL};
    int number = 1;
    for (char *line = text, *next; *line; line = next, number++) {
        next = line + (next_line(line) - line);
        char *fence = line + strspn(line, " ");
        if (!starts_with(fence, "```"))
            continue;
        if (e.text) {
            *line = '\0';
            try_example(&e);
            e.text = NULL;
        } else {
            fence[strcspn(fence, "\n")] = '\0';
            e = (example){page, folder, number, fence + 3, next};
        }
    }
    CHECK(!e.text);
    free(text);
}

static void the_examples_work(void)
{
    glob_t pages;
    REQUIRE(glob("{README.md,docs/*.md}", GLOB_BRACE, NULL, &pages) == 0);
    for (size_t i = 0; i < pages.gl_pathc; i++)
        try_page(pages.gl_pathv[i], (int)i);
    globfree(&pages);
    CHECK(examples_tried > 0);
    CHECK(lines_compared > 0);
}

static void the_manual_names_every_flag(void)
{
    command_result flags =
        run_shell("tlbench --help | grep -oE '^  (-., |    )--[a-z-]+' | cut -c7-");
    char *manual = read_program("docs/command.md");
    CHECK_CONTAINS(flags.out, "--iterations\n");
    for (const char *flag = flags.out; *flag; flag += strcspn(flag, "\n") + 1)
        if (!memmem(manual, strlen(manual), flag, strcspn(flag, "\n")))
            FAIL("docs/command.md lacks %.*s", (int)strcspn(flag, "\n"), flag);
    free(manual);
}

static void each_pass_has_an_example_that_needs_it(void)
{
    command_result passes = run_shell("tlbench passes --json");
    const json_t *list = json_at(passes.json, "passes");
    CHECK(json_array_size(list) > 0);
    for (size_t i = 0; i < json_array_size(list); i++)
        CHECK_STATUS(run_shell("set -e; pass=%s; show() { tlbench explain examples/passes/$pass.tl "
                               "--emit graph --passes $1 $limit; }; all=standard; limit=; "
                               "[[ $pass != checkpoint ]] || limit='--memory-limit 40M'; "
                               "[[ $pass != boolean ]] || all=standard,-sparse; "
                               "with=$(show $all); without=$(show $all,-$pass); "
                               "[[ $with != \"$without\" ]]",
                               text_at(json_array_get(list, i), "name")),
                     0);
}

TEST_MAIN(TEST(the_examples_work), TEST(each_pass_has_an_example_that_needs_it),
          TEST(the_manual_names_every_flag))
