import type { Session } from '../../admin/routes/dashboard.ts';
import { stored } from '../stored.ts';

export const session = stored<Session & { readonly since: number }>('standin.session');

/** Only for what to show. The server decides what is allowed. */
export const useMayChange = (): boolean => session.useValue()?.readOnly === false;
