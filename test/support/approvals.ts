import { post } from './agent.ts';
import { applyPolicy, scene } from './scene.ts';

/** A scene in which `/merge` and all below it needs approval. */
export async function holdingScene(options, rule = {}) {
  const all = await scene(undefined, options);
  const { api, bot, admin } = all;
  await applyPolicy(admin, [{ name: 'merges', host: api.host, path: '/merge/*', action: 'approve', ...rule }]);
  const exclude = [];
  const next = async () => {
    const [approval] = (await admin('approval.list', { waitSeconds: 10, exclude })).approvals;
    exclude.push(approval.id);
    return approval;
  };
  /** Sends a request, and settles once it is held. */
  const hold = async (path = '/merge', init = post('{}')) => {
    const reply = bot.request(api.url + path, init).catch((error) => error);
    const approval = await next();
    return { reply, approval, id: approval.id };
  };
  return { ...all, hold, next };
}
