import { createInterface } from 'node:readline';
import { codeOf, invalid, toProblem } from '../../errors.ts';
import { blockerOf } from '../../packages/needs.ts';
import { bindingOf, isUnmet, type Standing, standingsOf } from '../../packages/standing.ts';
import type { Cli } from '../command.ts';
import { paint, printable } from '../output.ts';
import { type ConnectFlags, connectSecret } from '../secrets/connect.ts';
import { plural } from '../words.ts';
import { examine, needsIn, vaultedIn } from './examine.ts';
import { grant } from './grant.ts';
import { needText, scopesToAsk, viewNeed } from './need-view.ts';
import { failWith } from './report.ts';

/** The other flags describe one secret, and a package may need many. */
const WALK_FLAGS = ['from', 'agent', 'check', 'allowPrivate', 'upstreamCa'];

function confirm(question: string, { output }: Cli): Promise<boolean> {
  const reader = createInterface({ input: process.stdin, output: process.stderr, historySize: 0 });
  return new Promise((resolve, reject) => {
    reader.on('close', () => reject(invalid('cancelled', 'It was stopped.', 'Run it again to go on from here.')));
    reader.question(`${printable(output.redactor.mask(question))} [y/N] `, (answer) => {
      resolve(/^y(es)?$/i.test(answer.trim()));
      reader.close();
    });
  });
}

/** Nothing is bound or granted without a yes to a question that names its hosts. Gives whether there was one. */
async function offer(
  { need, status, secret, stored }: Standing,
  agent: string,
  flags: ConnectFlags,
  cli: Cli,
): Promise<boolean> {
  if (status === 'connected' && stored) {
    if (!(await confirm(`Grant "${secret}", which goes to ${stored.hosts.join(', ')}, to ${agent}?`, cli)))
      return false;
    await grant(agent, secret, cli);
    return true;
  }
  if (status !== 'missing' || blockerOf(need) || (need.oauth && !need.service)) return false;
  const { service, ...binding } = bindingOf(need);
  const hosts = (need.service?.hosts ?? need.namedHosts).join(', ');
  if (!service)
    cli.output.tell(`  Only the package vouches for ${hosts}. Give no key that is meant for another service.`);
  if (!(await confirm(`Connect "${secret}" for ${hosts}, and grant it to ${agent}?`, cli))) return false;
  const scopes = need.oauth && need.scopes.length > 0 ? { scope: scopesToAsk(need) } : {};
  const own = service ? { service, agent: [agent], check: flags.check, ...scopes } : { ...flags, host: binding.hosts };
  await connectSecret(secret, own, cli, binding);
  cli.output.tell(paint('green', `Connected ${secret}.`, process.stderr));
  return true;
}

export async function connectFrom(path: string, flags: ConnectFlags, cli: Cli): Promise<void> {
  const [agent, ...others] = flags.agent ?? [];
  if (agent === undefined || others.length > 0)
    throw invalid('usage', '--from is for one agent.', 'Give --agent NAME once.');
  if (Object.keys(flags).some((name) => !WALK_FLAGS.includes(name)))
    throw invalid(
      'usage',
      '--from takes only --agent, --allow-private, --upstream-ca and --no-check.',
      'Connect that secret by name.',
    );
  const { contents } = await examine(path, cli);
  const unread = contents.remarks.find(({ rule }) => rule === 'unreadable');
  if (unread)
    throw invalid(
      'package_unreadable',
      `${unread.spot.file.path}: ${unread.detail}.`,
      'Correct it, or what it needs stays unknown.',
    );
  // Only so that what is printed has them masked.
  await vaultedIn(contents, cli);
  const look = async (): Promise<Standing[]> => {
    const { needs, secrets } = await needsIn(contents, cli);
    return standingsOf(needs, secrets, agent);
  };

  let standings = await look();
  for (let index = 0; process.stdin.isTTY && index < standings.length; index++) {
    const standing = standings[index] as Standing;
    if (standing.status === 'granted') continue;
    cli.output.tell(`\n${needText(viewNeed(standing, agent))}`);
    // One key that is mistyped or refused need not end the walk.
    const changed = await offer(standing, agent, flags, cli).catch((error) => {
      if (codeOf(error) === 'cancelled') throw error;
      const { message, fix } = toProblem(error);
      cli.output.tell(printable(`${message} ${fix}`));
    });
    if (changed) standings = await look();
  }

  const data = { needs: standings.map((standing) => viewNeed(standing, agent)) };
  const unmet = standings.filter(isUnmet).map(({ need }) => need.name);
  const granted = standings.filter(({ status }) => status === 'granted').length;
  const summary = `Agent "${agent}" has ${granted} of the package's ${plural(standings.length, 'credential')}.`;
  const rest = process.stdin.isTTY ? [] : data.needs.filter(({ status }) => status !== 'granted').map(needText);
  const text = [...rest, summary].join('\n\n');
  if (unmet.length === 0) return cli.output.result(data, () => text);
  const fix = process.stdin.isTTY
    ? "Run this again, or run each one's command."
    : "With no terminal to ask on, nothing was changed. Run each one's command, or run this in a terminal.";
  failWith(cli.output, data, text, ['credentials_missing', `It still lacks ${unmet.join(', ')}.`, fix]);
}
