"""What a check's command runs of the repository's own: scripts, package scripts and make rules."""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import pairwise
from posixpath import basename, join, normpath

from orchestrator.runners import MAKEFILES, Read

_WRAPPER = re.compile(r"\w+=.*|-.*|\d+[smh]?|!|\{|if|then|else|do|env|exec|time|timeout|nice|npx|xvfb-run|cross-env")
_LAUNCHERS = ("uv", "poetry", "pipenv", "pdm", "hatch", "bundle", "coverage", "go", "deno")
_INTERPRETER = re.compile(r"(?:ba|z|da)?sh|source|\.|python[\d.]*|node|tsx|ts-node|ruby|perl|php|\$.*")
_RULE_FILES = {"make": MAKEFILES, "just": ("justfile", "Justfile")}
_RULE = re.compile(r"^([^\s#:=][^:=\n]*)::?(?!=)(.*)((?:\n(?:[ \t].*|#.*|)$)*)", re.MULTILINE)
_VARIABLE = re.compile(r"^(?:export |override )?([\w.]+)\s*[:?+!]*=(.*)", re.MULTILINE)
_USE = re.compile(r"\$[({](\w+)[)}]")


class Invoked:
    def __init__(self, commands: Iterable[str], read: Read) -> None:
        self._read = read
        self.programs: set[str] = set()
        self.scripts: set[str] = set()
        self.rules = defaultdict[str, list[str]](list)
        """By file, the lines of it that are run."""
        self.steps = [step for command in commands for step in self._follow(command, ".")]
        """The commands that all this comes down to, in the order in which they run."""

    def _follow(self, text: str, folder: str) -> list[str]:
        steps: list[str] = []
        for program, *arguments in _commands(text):
            name, operands = basename(program), [word for word in arguments if not word.startswith("-")]
            self.programs.add(name)
            inner = None
            if name == "cd" and operands:
                folder = normpath(join(folder, operands[0]))
            elif name in _RULE_FILES:
                inner = self._make(name, arguments, folder)
            elif name in ("npm", "pnpm", "yarn", "bun", "run-s", "run-p", "npm-run-all") or "--run" in arguments:
                inner = self._package(operands, join(folder, _option(arguments, "--prefix", "--dir", "--cwd", "-C")))
            elif _INTERPRETER.fullmatch(name):
                inner = self._interpret(arguments, operands, folder)
            elif name in ("mvnw", "gradlew"):
                # Its own lines only find the tool and start it.
                self._script(program, folder)
            elif "/" in program or "." in name:
                inner = self._script(program, folder)
            steps += inner or [" ".join([program, *arguments])]
        return steps

    def _interpret(self, arguments: list[str], operands: list[str], folder: str) -> list[str] | None:
        if code := _option(arguments, "-c", "-ec", "-lc"):
            steps = self._follow(code, folder)
            # The option may be the module's own, as in `python -m pytest -c ci.ini`.
            return None if "-m" in arguments else steps
        if module := _option(arguments, "-m"):
            self.programs.add(module)
            return self._script(f"{module.replace('.', '/')}.py", folder)
        found = (self._script(operand, folder) for operand in operands if "--test" not in arguments)
        return next((steps for steps in found if steps is not None), None)

    def _script(self, word: str, folder: str) -> list[str] | None:
        """None if there is no such file."""
        # What stands before the name, as in "$(dirname "$0")/lint.sh", is the root or a script's own folder.
        name = re.sub(r"^.*\$[^/]*/", "", word)
        homes = [folder, *(join(script, "..") for script in sorted(self.scripts) if name != word)]
        for path in (normpath(join(home, name)) for home in homes):
            if (text := self._read(path)) is not None:
                is_new = path not in self.scripts
                self.scripts.add(path)
                return self._follow(text if is_new and is_shell(path, text) else "", folder)
        return None

    def _package(self, operands: list[str], folder: str) -> list[str]:
        path, steps = normpath(join(folder, "package.json")), {}
        wanted = [prefix + ("test" if word == "t" else word) for word in operands for prefix in ("pre", "", "post")]
        with suppress(ValueError, AttributeError, TypeError, RecursionError):
            for name, command in sorted(json.loads(self._read(path) or "{}").get("scripts", {}).items()):
                if any(fnmatchcase(name, each) for each in wanted) and self._is_new(path, f"{name}: {command}"):
                    steps[name] = self._follow(command, folder)
        return [step for each in wanted for name in steps if fnmatchcase(name, each) for step in steps[name]]

    def _make(self, program: str, arguments: list[str], folder: str) -> list[str]:
        folder, named = normpath(join(folder, _option(arguments, "-C"))), _option(arguments, "-f")
        paths = (normpath(join(folder, name)) for name in ([named] if named else _RULE_FILES[program]))
        if not (path := next(filter(self._read, paths), None)):
            return []
        text = (self._read(path) or "").replace("\\\n", " ")
        rules = [(targets.split(), needs, recipe) for targets, needs, recipe in _RULE.findall(text)]
        targets = [target for names, _, _ in rules for target in names if not target.startswith(".")]
        wanted = [*([word for word in arguments if word in targets] or targets[:1]), ".IGNORE", ".ONESHELL"]
        variables = {match[1]: match[2].strip() for match in _VARIABLE.finditer(text)} | {"MAKE": "make"}
        used = {"SHELL", ".SHELLFLAGS", "MAKEFLAGS", "PYTEST_ADDOPTS"}
        goals, first, own = wanted[:], defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
        for target in wanted:
            for _, needs, recipe in (rule for rule in rules if target in rule[0]):
                steps = [line.strip() for line in recipe.split("\n") if line.strip()[:1] not in ("", "#")]
                needed = needs.partition("#")[0].split()
                if self._is_new(path, "\n\t".join([" ".join([f"{target}:", *needed]), *steps])):
                    # A rule for a file builds the product.
                    wanted += [name for name in needed if re.fullmatch(r"[\w-]+", name)]
                    first[target] += needed
                    used.update(_USE.findall(recipe))
                    for step in steps:
                        line = _USE.sub(lambda use: variables.get(use[1], "$_"), step.lstrip("@+-"))
                        own[target] += self._follow(line, folder)
        for match in _VARIABLE.finditer(text):
            if match[1] in used:
                self._is_new(path, " ".join(match[0].split()))

        def in_order(names: list[str]) -> list[str]:
            return [step for name in names for step in (*in_order(first.pop(name, [])), *own.pop(name, []))]

        return in_order(goals)

    def _is_new(self, path: str, rule: str) -> bool:
        if is_new := rule not in self.rules[path]:
            self.rules[path].append(rule)
        return is_new


def is_shell(path: str, text: str) -> bool:
    return (
        path.endswith((".sh", ".bash"))
        or bool(re.match(r"#!.*sh\b", text))
        or ("." not in basename(path) and not text.startswith("#!"))
    )


def _commands(text: str) -> Iterator[list[str]]:
    """Each simple command, from the word that names what it runs."""
    for line in text.replace("\\\n", " ").split("\n"):
        lexer = shlex.shlex(re.sub(r"\$\([^()]*\)", "$_", line), posix=True, punctuation_chars=";&|()")
        lexer.whitespace_split = True
        words: list[str] = []
        with suppress(ValueError):
            for word in lexer:
                if word and not word.strip(";&|()"):
                    yield from filter(None, [words])
                    words = []
                elif len(words) == 1 and words[0] in _LAUNCHERS and word in ("run", "exec"):
                    words = []
                elif words or not _WRAPPER.fullmatch(word):
                    words.append(word)
        yield from filter(None, [words])


def _option(arguments: list[str], *names: str) -> str:
    return next((value for name, value in pairwise(arguments) if name in names), "")
