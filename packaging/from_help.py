#!/usr/bin/env python3
"""Writes the man page and the bash and zsh completions from what `tlbench --help` prints.

Usage: from_help.py TLBENCH FOLDER
"""

import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

FLAG = re.compile(r"(?:(-\w), )?(--[\w-]+)(?: (\S+))?")


@dataclass
class Flag:
    names: list[str]
    value: str | None
    summary: str


@dataclass
class Help:
    usage: str
    description: str
    sections: dict[str, list[str]]

    def flags(self) -> list[Flag]:
        flags = []
        for lines in self.sections.values():
            for term, summary in map(split_entry, lines):
                if match := FLAG.fullmatch(term):
                    names = [name for name in match.group(1, 2) if name]
                    flags.append(Flag(names, match.group(3), summary))
        return flags


@dataclass
class Command:
    name: str
    summary: str
    help: Help


def split_entry(line: str) -> tuple[str, str]:
    term, _, summary = line.partition("  ")
    return term, summary.strip()


def read_help(*words: str) -> Help:
    text = subprocess.run([*words, "--help"], check=True, stdout=subprocess.PIPE, text=True).stdout
    usage, description, *blocks = text.strip().split("\n\n")
    sections = {}
    for heading, *lines in map(str.splitlines, blocks):
        sections[heading.rstrip(":")] = [line.strip() for line in lines]
    return Help(usage.removeprefix("Usage: "), description, sections)


def choices(flag: Flag) -> list[str]:
    """The literal words of a value such as `N|auto`."""
    return [word for word in (flag.value or "").split("|") if word.islower()]


def roff(text: str) -> str:
    escaped = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq")
    return re.sub(r"`([^`]*)`", r"\\fB\1\\fR", escaped)


def man_page(overview: Help, commands: list[Command]) -> str:
    lines = [".TH TLBENCH 1", ".SH NAME", r"tlbench \- compile and time tensor-logic programs"]
    lines += [".SH SYNOPSIS", ".nf", roff(overview.usage)]
    lines += [*(roff(command.help.usage) for command in commands), ".fi"]
    lines += [".SH DESCRIPTION", roff(overview.description)]
    for heading, entries in overview.sections.items():
        lines.append(f".SH {heading.upper()}")
        if heading == "Examples":
            lines += [".nf", *map(roff, entries), ".fi"]
            continue
        for term, summary in map(split_entry, entries):
            lines += [".TP", rf"\fB{roff(term)}\fR", rf"\&{roff(summary)}"]
    lines += [".SH SEE ALSO", "The manual and the examples are in", ".I share/doc/tlbench"]
    return "\n".join([*lines, "under the installation's prefix.\n"])


def bash_completion(overview: Help, commands: list[Command]) -> str:
    def words(page: Help) -> str:
        return " ".join(flag.names[-1] for flag in page.flags())

    cases = "\n".join(
        f"    {command.name}) words='{words(command.help)}' ;;" for command in commands
    )
    values = "\n".join(
        f"    {'|'.join(flag.names)}) words='{' '.join(choices(flag))}' ;;"
        for flag in overview.flags()
        if choices(flag)
    )
    return f"""_tlbench() {{
    local words
    case ${{COMP_WORDS[1]}} in
{cases}
    *) words='{words(commands[0].help)}' ;;
    esac
    [[ $2 == -* ]] || words=
    case $3 in
{values}
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
    if ((COMP_CWORD == 1)) && [[ $2 != -* ]]; then
        words='{" ".join(command.name for command in commands)}'
        mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2"; compgen -f -- "$2")
    fi
}}
complete -o default -o filenames -F _tlbench tlbench
"""


def zsh_arguments(page: Help) -> str:
    specs = []
    for flag in page.flags():
        summary = re.sub(r"([][:])", r"\\\1", flag.summary)
        action = f"({' '.join(choices(flag))})" if choices(flag) else "_files"
        label = (flag.value or "").replace(":", r"\:")
        value = f":{label}:{action}" if flag.value else ""
        specs += [f"*{name}[{summary}]{value}" for name in flag.names]
    return " \\\n        ".join(["_arguments", *map(shlex.quote, [*specs, "*:file:_files"])])


def zsh_completion(commands: list[Command]) -> str:
    names = shlex.join(f"{command.name}:{command.summary}" for command in commands)
    cases = "\n".join(
        f"{command.name})\n    {zsh_arguments(command.help)} ;;" for command in commands
    )
    return f"""#compdef tlbench
local -a names=({names})
((CURRENT == 2)) && _describe command names
case $words[2] in
{cases}
*)
    {zsh_arguments(commands[0].help)} ;;
esac
"""


def main(tlbench: str, folder: Path) -> None:
    overview = read_help(tlbench)
    commands = [
        Command(name, summary, read_help(tlbench, name))
        for name, summary in map(split_entry, overview.sections["Commands"])
    ]
    (folder / "tlbench.1").write_text(man_page(overview, commands))
    (folder / "tlbench.bash").write_text(bash_completion(overview, commands))
    (folder / "_tlbench").write_text(zsh_completion(commands))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
