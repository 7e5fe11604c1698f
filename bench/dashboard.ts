import { parseArgs } from 'node:util';
import type { Browser } from 'playwright-core';
import { launchChromium } from '../test/dashboard/chromium.ts';
import { fill } from './audit/fill.ts';
import { standinWith } from './contenders/standin.ts';
import { Installation } from './rig/installation.ts';
import { describeMachine } from './rig/machine.ts';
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

const records = Number(parseArgs({ options: { records: { type: 'string', default: '5000000' } } }).values.records);
if (!Number.isSafeInteger(records) || records < 1) throw new Error('--records takes a whole number above zero.');

/** From the start of a full page load, by the page's own clock. */
async function timePages(browser: Browser, link: string): Promise<void> {
  const page = await browser.newPage();
  await page.addInitScript(`window.ready = new Promise((resolve) => new MutationObserver(() => {
    const selector = ${JSON.stringify(PAGES)}[location.hash.slice(2)];
    if (selector && document.querySelector(selector)) resolve(performance.now());
  }).observe(document, { subtree: true, childList: true, attributes: true }))`);
  await page.goto(link);
  await page.waitForSelector('nav');
  for (const place of Object.keys(PAGES)) {
    const times: number[] = [];
    while (times.length < REPEATS) {
      await page.goto('about:blank');
      await page.goto(new URL(`#/${place}`, link).href);
      times.push(Math.round(await page.evaluate<number>('window.ready')));
    }
    times.sort((a, b) => a - b);
    console.log(`  #/${place.padEnd(24)}median ${times[(REPEATS - 1) / 2]} ms, slowest ${times.at(-1)} ms`);
  }
  await page.close();
}

// Before the rig pins this process, so that the browser is not confined to the load's core.
const browser = await launchChromium();
try {
  console.log(describeMachine());
  const installation = new Installation(scratchFolder('dashboard'));
  await fill(installation.env, records);
  const rig = await assembleRig();
  const route = await standinWith('standin', {}).start({
    api: rig.api,
    core: rig.cores.proxy,
    folder: installation.folder,
  });
  const newLink = async () => (await installation.command<{ url: string }>(['dashboard'])).url;
  const [{ title, load }] = workloads as [(typeof workloads)[number]];
  await takeSample(rig, route, load, 1);

  console.log(`${records} records, no load`);
  await timePages(browser, await newLink());

  console.log(`${records} records, ${title}`);
  const rates: number[] = [];
  let timing = true;
  const loading = (async () => {
    while (timing) rates.push(Math.round((await takeSample(rig, route, load, LOAD_SECONDS)).proven / LOAD_SECONDS));
  })();
  await timePages(browser, await newLink()).finally(() => {
    timing = false;
  });
  await loading;
  console.log(`  meanwhile: ${rates.join(', ')} req/s`);
} finally {
  await browser.close();
  await stopAllPrograms();
}
