import { QueryClient, type UseQueryResult, useMutation, useQuery } from '@tanstack/react-query';
import type { InputOf, OutputOf } from '../../admin/perform.ts';
import type { BrowserChangeName, ReadName } from '../../admin/rights.ts';
import { call } from './call.ts';
import { session } from './session.ts';

/** How often to ask again, in milliseconds. A hidden tab does not ask. */
export const LIVE = 1000;
const CALM = 5000;

export const queries = new QueryClient({
  defaultOptions: {
    // The server is usually on this machine, and so is there when the network is not.
    queries: { retry: false, networkMode: 'always', refetchInterval: CALM },
    // A change's input can hold a key, which must not linger in the cache.
    mutations: { networkMode: 'always', gcTime: 0 },
  },
});

session.subscribe(() => session.get() || queries.clear());

export const useRead = <Name extends ReadName>(
  name: Name,
  input: InputOf<Name>,
  options: { refetchInterval?: number | false; enabled?: boolean; gcTime?: number } = {},
): UseQueryResult<OutputOf<Name>> =>
  useQuery({ queryKey: [name, input], queryFn: () => call(name, input), ...options });

/** Settles once all that is on screen has been read again. */
export const change = <Name extends BrowserChangeName>(name: Name, input: InputOf<Name>): Promise<OutputOf<Name>> =>
  call(name, input).finally(() => queries.invalidateQueries());

/** Something the operator does, with its progress and its failure. */
export const useAction = <Input = void, Output = unknown>(mutationFn: (input: Input) => Promise<Output>) =>
  useMutation({ mutationFn });

export const useAgents = () => useRead('agent.list', {});
export const useSecrets = () => useRead('secret.list', {});
export const usePolicies = () => useRead('policy.list', {});
export const useCatalog = () => useRead('catalog.list', {}, { refetchInterval: false });

/** Also while the tab is hidden, since its title shows how many wait. */
export const useQueue = () =>
  useQuery({
    queryKey: ['approval.queue'],
    queryFn: () => call('approval.queue', {}),
    refetchInterval: LIVE,
    refetchIntervalInBackground: true,
  });
