import { agentVault } from './agent-vault.ts';
import type { Contender } from './contender.ts';
import { direct } from './direct.ts';
import { httpProxy } from './http-proxy.ts';
import { ironProxy } from './iron-proxy.ts';
import { mitmproxy } from './mitmproxy.ts';
import { nginx } from './nginx.ts';
import { squid } from './squid.ts';
import { standin } from './standin.ts';
import { standinPostgres } from './standin-postgres.ts';
import { standinCrowded, standinMinted, standinRules } from './standin-variations.ts';
import { varlock } from './varlock.ts';

/** Who runs a workload that names nobody. */
export const field: Contender[] = [standin, ironProxy, agentVault, varlock, mitmproxy, squid, httpProxy, nginx];

export const contenders: Contender[] = [...field, standinMinted, standinCrowded, standinRules, standinPostgres, direct];
