import type { Contender } from './contender.ts';
import { direct } from './direct.ts';
import { httpProxy } from './http-proxy.ts';
import { squid } from './squid.ts';
import { standin } from './standin.ts';
import { standinMinted } from './standin-minted.ts';

export const contenders: Contender[] = [standin, standinMinted, squid, httpProxy, direct];
