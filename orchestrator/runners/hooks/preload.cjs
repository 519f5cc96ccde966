// Every Node of a check loads this. If it is Jest or Vitest, it gets the arguments that have it write its cases.
'use strict';
const fs = require('fs');
const path = require('path');

const PROGRAMS = {
  jest: /\/(?:\.bin\/jest|jest(?:-cli)?\/bin\/jest(?:\.js)?)$/,
  vitest: /\/(?:\.bin\/vitest|vitest\/vitest\.mjs)$/,
};
const NO_TESTS = {
  jest: /^(?:-[hv]|--(?:help|version|init|list-?tests|show-?config|clear-?cache))$/i,
  vitest: /^(?:-[hv]|--(?:help|version|clearCache))$/,
};

function valueOf(words, option) {
  const at = words.findIndex((word) => word.split('=')[0] === option);
  return at < 0 ? undefined : words[at].slice(option.length + 1) || words[at + 1];
}

function withoutBail(words) {
  const isBail = (word) => /^(?:-b|--bail)$/.test(word);
  return words.filter((word, at) => !isBail(word.split('=')[0]) && !(isBail(words[at - 1]) && /^\d+$/.test(word)));
}

// Where the command asks for this report itself, it must still get it.
function copyAtExit(own, log) {
  const file = path.resolve(own);
  const written = () => fs.existsSync(file) && fs.statSync(file).mtimeMs;
  const before = written();
  process.on('exit', () => written() !== before && fs.copyFileSync(file, log));
  return [];
}

function forJest(words, log) {
  const own = valueOf(words, '--outputFile');
  if (words.includes('--json')) return own ? copyAtExit(own, log) : [];
  return own ? [] : ['--json', `--outputFile=${log}`];
}

function forVitest(words, log) {
  const reporters = words.flatMap((_, at) => (/^--reporter\b/.test(words[at]) ? [valueOf(words.slice(at), '--reporter')] : []));
  const own = valueOf(words, '--outputFile.json') || valueOf(words, '--outputFile');
  if (reporters.includes('json')) return own ? copyAtExit(own, log) : [];
  return own ? [] : [...(reporters.length ? [] : ['--reporter=default']), '--reporter=json', `--outputFile.json=${log}`];
}

function ask(runner, logs) {
  let words = process.argv.slice(2);
  if (words.some((word) => NO_TESTS[runner].test(word))) return;
  if (runner === 'vitest' && ['list', 'init', 'bench'].includes(words[0])) return;
  // A runner that one of the tests starts is no part of the suite.
  delete process.env.PHASEGATE_NODE_LOGS;
  const log = path.join(logs, `${Date.now()}000000-${process.pid}.${runner}`);
  fs.mkdirSync(logs, { recursive: true });
  fs.writeFileSync(log, '');
  // A test that calls process.exit(0) leaves no report, and must not pass for a suite that was never asked.
  const added = (runner === 'jest' ? forJest : forVitest)(words, log);
  if (added.length) {
    process.on('exit', (code) => code || fs.statSync(log).size || fs.writeFileSync(log, '{"testResults": []}'));
  }
  if (process.env.PHASEGATE_PAST_FAILURES) {
    words = withoutBail(words);
    added.push('--bail=0');
  }
  words.splice(words.includes('--') ? words.indexOf('--') : words.length, 0, ...added);
  process.argv.splice(2, Infinity, ...words);
}

const logs = process.env.PHASEGATE_NODE_LOGS;
const runner = Object.keys(PROGRAMS).find((name) => PROGRAMS[name].test(process.argv[1] || ''));
if (logs && runner && !process.env.NODE_TEST_CONTEXT) ask(runner, logs);
