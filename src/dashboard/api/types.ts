import type { OutputOf } from '../../admin/perform.ts';

export type Agent = OutputOf<'agent.show'>;
export type Approval = OutputOf<'approval.show'>;
export type AuditRecord = OutputOf<'audit.show'>;
export type Policy = OutputOf<'policy.show'>['policy'];
export type Rule = Policy['rules'][number];
export type Secret = OutputOf<'secret.show'>;
export type Service = OutputOf<'catalog.list'>['services'][number];
export type Summary = OutputOf<'audit.summary'>;
