/** The server words its advice for the command line. These say it in terms of the forms. */
const FIXES: Readonly<Record<string, string>> = {
  host_required: 'Fill in “Hosts”, or choose a service from the catalog.',
  value_required: 'Fill in the key.',
  secret_exists: 'Choose another name, or open it under Services and rotate it.',
  agent_exists: 'Choose another name.',
  key_rejected: 'Check what you entered, and try again.',
};

const FIELDS: Readonly<Record<string, string>> = {
  '--allow-private': 'the box under “More settings”',
  '--upstream-ca': 'goes in “Extra CA”',
  '--token-url': '“Token URL”',
  '--authorize-url': '“Authorization URL”',
  '--discover': '“Server URL”',
  '--client-id': '“Client id”',
};

/** A whole command is left as it is, since it can be run. */
export function fixInPage(code: string, fix: string): string {
  if (FIXES[code]) return FIXES[code];
  if (fix.includes('standin ')) return fix;
  return fix
    .replace(/--host (\S+)/, '$1 to the hosts.')
    .replace(/--scope /, '')
    .replace(/--[a-z-]+/g, (flag) => FIELDS[flag] ?? flag);
}

/** In a form, `hosts.0` is the field Hosts. */
export const messageInPage = (code: string, message: string): string =>
  code === 'invalid_input' ? message.replace(/^(?:secret\.)?(\w+)\.\d+: /, '$1: ') : message;
