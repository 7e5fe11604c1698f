/** How long each page of the dashboard takes on a long audit trail, idle and under load: `npm run bench:dashboard`. */
import { loadavg } from 'node:os';
import type { Browser, BrowserContext } from 'playwright-core';
import { launchChromium } from '../test/dashboard/chromium.ts';
import { fill } from './audit/fill.ts';
import { parseRecordsOption } from './audit/records-option.ts';
import { standin } from './contenders/standin.ts';
import { median } from './median.ts';
import { Installation } from './rig/installation.ts';
import { describeMachine, processSeconds } from './rig/machine.ts';
import { stopAllPrograms } from './rig/programs.ts';
import { assembleRig } from './rig/rig.ts';
import { scratchFolder } from './rig/scratch.ts';
import { takeSample } from './sample.ts';
import { workloads } from './workloads.ts';

const REPEATS = 5;
const LOAD_SECONDS = 15;

/** Each page, and what shows only once its slowest data has arrived. */
const PAGES = {
  '': '.ranking li',
  '?range=30d': '.ranking li',
  traffic: '.records .row-link',
  'traffic?agent=rare': '.records .row-link',
  approvals: '.empty',
  services: '.row-link',
  'services/bench': '.records .row-link',
  agents: 'td.end:not(:empty)',
  'agents/bench': '.records .row-link',
  'policies/open': '.verdict .good',
};

const records = parseRecordsOption();

/** One load in a new tab: the wait by the page's own clock, and the CPU time of the tab and of the server. */
async function loadOnce(context: BrowserContext, url: string, serverPid: number) {
  const page = await context.newPage();
  const tools = await context.newCDPSession(page);
  await tools.send('Performance.enable');
  const before = processSeconds(serverPid);
  await page.goto(url);
  const wait = await page.evaluate<number>('window.ready');
  const server = (processSeconds(serverPid) - before) * 1000;
  const { metrics } = await tools.send('Performance.getMetrics');
  await page.close();
  return { wait, server, tab: (metrics.find(({ name }) => name === 'ProcessTime')?.value ?? Number.NaN) * 1000 };
}

async function timePages(browser: Browser, link: string, serverPid: number): Promise<void> {
  const context = await browser.newContext();
  await context.addInitScript(`window.ready = new Promise((resolve) => new MutationObserver(() => {
    const selector = ${JSON.stringify(PAGES)}[location.hash.slice(2)];
    if (selector && document.querySelector(selector)) resolve(performance.now());
  }).observe(document, { subtree: true, childList: true, attributes: true }))`);
  await loadOnce(context, link, serverPid);
  for (const place of Object.keys(PAGES)) {
    const loads: Awaited<ReturnType<typeof loadOnce>>[] = [];
    while (loads.length < REPEATS) loads.push(await loadOnce(context, new URL(`#/${place}`, link).href, serverPid));
    const [wait, tab, server] = (['wait', 'tab', 'server'] as const).map((key) =>
      Math.round(median(loads.map((own) => own[key]))),
    );
    console.log(`  #/${place.padEnd(24)}${wait} ms; CPU of the tab ${tab} ms, of the server ${server} ms`);
  }
  console.log(`  medians of ${REPEATS}; the machine's load average is ${loadavg()[0]?.toFixed(1)}`);
  await context.close();
}

// Before the rig pins this process, so that the browser is not confined to the load's core.
const browser = await launchChromium();
try {
  console.log(describeMachine());
  const installation = new Installation(scratchFolder('dashboard'));
  await fill(installation.env, records);
  const rig = await assembleRig();
  const route = await standin.start({ api: rig.api, core: rig.cores.proxy, folder: installation.folder });
  const serverPid = route.proxy?.program.pid as number;
  const newLink = async () => (await installation.command<{ url: string }>(['dashboard'])).url;
  const [{ title, load }] = workloads as [(typeof workloads)[number]];
  await takeSample(rig, route, load, 1);

  console.log(`${records} records, no load`);
  await timePages(browser, await newLink(), serverPid);

  console.log(`${records} records, ${title}`);
  const rates: number[] = [];
  let timing = true;
  const loading = (async () => {
    while (timing) rates.push(Math.round((await takeSample(rig, route, load, LOAD_SECONDS)).proven / LOAD_SECONDS));
  })();
  await timePages(browser, await newLink(), serverPid).finally(() => {
    timing = false;
  });
  await loading;
  console.log(`  meanwhile: ${rates.join(', ')} req/s`);
} finally {
  await browser.close();
  await stopAllPrograms();
}
