// A reporter for `node --test`. Unlike Node's own JUnit reporter, it names each test's file.
import { writeFileSync } from 'node:fs';
import { relative } from 'node:path';

const escaped = (text) => text.replace(/[\p{C}]/gu, ' ').replace(/[&<>"]/g, (it) => `&#${it.charCodeAt(0)};`);

export default async function* report(events) {
  const cases = [];
  const open = [];
  for await (const { type, data } of events) {
    if (type === 'test:start') open[data.nesting] = data.name;
    if (type !== 'test:pass' && type !== 'test:fail') continue;
    const file = relative('.', (data.file ?? '').replace(/^file:\/\//, '') || '.');
    const isFile = data.nesting === 0 && relative('.', data.name || '.') === file;
    const isSuite = data.details?.type === 'suite';
    let ending = '';
    if (data.skip || data.todo) ending = '<skipped/>';
    else if (isSuite && (type === 'test:pass' || data.details.error?.failureType === 'subtestsFailed')) continue;
    else if (type === 'test:fail') ending = isFile || isSuite ? '<error/>' : '<failure/>';
    const name = isFile ? file : [file, ...open.slice(0, data.nesting), data.name].join(' > ');
    cases.push(`<testcase name="${escaped(name)}">${ending}</testcase>`);
  }
  writeFileSync(`${process.env.HOLT_REPORT}${process.pid}.xml`, `<testsuite>${cases.join('\n')}</testsuite>`);
}
