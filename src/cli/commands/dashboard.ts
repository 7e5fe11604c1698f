import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Option } from 'commander';
import { codeOf, StandinError } from '../../errors.ts';
import { findHome, makePrivateFolder } from '../../home.ts';
import { type Cli, type CommandSet, examples } from '../command.ts';
import { printable } from '../output.ts';

interface DashboardFlags {
  open: boolean;
  signOut?: boolean;
  url?: string | false;
}

export const dashboardCommands: CommandSet = (program, cli) => {
  const { output, call, env } = cli;
  program
    .command('dashboard')
    .description('open the dashboard, signed in by a link that works once')
    .option('--no-open', 'only print the link')
    .addOption(new Option('--sign-out', 'instead, end every session and link').conflicts('url'))
    .option('--url <url>', 'instead, remember where browsers reach the admin port, such as a TLS front')
    .option('--no-url', 'instead, forget that address')
    .addHelpText(
      ...examples(
        'standin dashboard',
        'standin dashboard --sign-out',
        'standin dashboard --url https://standin.internal',
      ),
    )
    .action(async (flags: DashboardFlags) => {
      if (flags.signOut)
        return output.result(await call('dashboard.end-sessions', {}), () => 'Every browser has been signed out.');
      if (flags.url !== undefined)
        return output.result(
          await call('dashboard.set-url', { url: flags.url === false ? null : flags.url }),
          ({ url }) => `Links now lead to ${url ?? 'the admin port itself'}. Get one with: standin dashboard`,
        );
      const link = await newLink(cli);
      output.note('This link signs you in. It works once, for five minutes.');
      output.resultWithToken(link, printable(link.url));
      if (flags.open && !output.json && process.stderr.isTTY) await openPrivately(link.url, env);
    });
};

async function newLink({ call, env }: Cli): Promise<{ url: string; expiresAt: string }> {
  const { code, expiresAt, adminUrl, dashboardUrl } = await call('dashboard.link', {}).catch((error: unknown) => {
    if (codeOf(error) !== 'read_only') throw error;
    const fix = `Open ${env.STANDIN_URL} in a browser, and paste the token there.`;
    throw new StandinError(403, 'read_only', 'A read-only token cannot make links.', fix);
  });
  const url = new URL(dashboardUrl ?? (env.STANDIN_URL || adminUrl));
  url.hash = `/sign-in?${new URLSearchParams({ code })}`;
  return { url: url.href, expiresAt };
}

/** Other users can read a program's arguments, and could spend the link first. So the browser is given a file. */
async function openPrivately(url: string, env: NodeJS.ProcessEnv): Promise<void> {
  const { openBrowser } = await import('../open-browser.ts');
  const { folder } = findHome(env);
  const file = join(folder, 'dashboard-link.html');
  const escaped = url.replace(/["&<]/g, (character) => `&#${character.charCodeAt(0)};`);
  makePrivateFolder(folder);
  writeFileSync(file, `<!doctype html><meta http-equiv="refresh" content="0;url=${escaped}">`, { mode: 0o600 });
  openBrowser(pathToFileURL(file).href, env);
}
