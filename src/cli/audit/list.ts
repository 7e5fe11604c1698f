import { setTimeout as sleep } from 'node:timers/promises';
import type { InputOf } from '../../admin/perform.ts';
import type { AuditRecord } from '../../audit/record.ts';
import type { Cli } from '../command.ts';
import { columns } from '../output.ts';
import { linesOf } from './json-lines.ts';
import { auditRow } from './view.ts';

type Filter = InputOf<'audit.export'>;

const PAGE = 1000;
const POLL_MS = 300;

/** Newest first, over as many pages as `limit` takes. */
export async function listRecords(filter: Filter, limit: number, { call }: Cli): Promise<AuditRecord[]> {
  const records: AuditRecord[] = [];
  for (let more = true; more && records.length < limit;) {
    const page = await call('audit.list', {
      ...filter,
      before: records.at(-1)?.id ?? filter.before,
      limit: Math.min(PAGE, limit - records.length),
    });
    records.push(...page.records);
    more = page.records.length === PAGE;
  }
  return records;
}

export async function tailRecords(filter: Filter, { output, call }: Cli): Promise<never> {
  const show = (record: AuditRecord): void => output.result(record, () => columns([auditRow(record)]));
  let { cursor } = await call('audit.feed', {});
  const { records } = await call('audit.list', { ...filter, limit: 10 });
  const latest = records.filter(({ outcome }) => outcome !== 'in_flight').reverse();
  latest.forEach(show);
  const shown = new Set(latest.map(({ id }) => id));
  // The feed is in the order of sealing. By id, a record that ended late or came from another replica would be missed.
  for (;;) {
    const page = await call('audit.feed', { cursor });
    const ended = linesOf(page.lines).map((line): string => JSON.parse(line).id);
    for (const ids = ended.filter((id) => !shown.has(id)); ids.length > 0;)
      (await call('audit.list', { ...filter, ids: ids.splice(0, PAGE), limit: PAGE })).records.reverse().forEach(show);
    if (page.cursor === cursor) await sleep(POLL_MS);
    cursor = page.cursor;
  }
}
