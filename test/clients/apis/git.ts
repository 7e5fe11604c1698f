import { execFileSync, spawn } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { tempFolder } from '../../support/fixtures.ts';
import { mockApi } from '../../support/mock-api.ts';
import { keyLog } from './echo.ts';

export const FIRST_COMMIT = 'Start the project';

/** `git http-backend` behind Basic auth. A hook echoes the password to whoever pushes. */
export async function gitApi({ name }) {
  const root = tempFolder();
  const repository = join(root, 'acme/app.git');
  const env = { PATH: process.env.PATH, HOME: root };
  const git = (...args) =>
    execFileSync('git', ['--git-dir', repository, ...args], { env, input: '', encoding: 'utf8' }).trim();
  execFileSync('git', ['init', '--quiet', '--bare', '--initial-branch=main', repository], { env });
  const author = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];
  git('update-ref', 'refs/heads/main', git(...author, 'commit-tree', '-m', FIRST_COMMIT, git('mktree')));
  writeFileSync(join(repository, 'hooks/post-receive'), '#!/bin/sh\necho "$ECHO"\n', { mode: 0o755 });

  const { keys, note } = keyLog();
  const respond = async (request, response) => {
    const { method, url, headers } = request;
    const login = /^Basic (.+)/.exec(headers.authorization)?.[1];
    if (!login) return response.writeHead(401, { 'WWW-Authenticate': 'Basic realm="git"' }).end();
    const [user, password] = atob(login).split(':');
    const [path, query = ''] = url.split('?');
    const backend = spawn('git', ['http-backend'], {
      env: {
        ...env,
        ECHO: note(password),
        GIT_PROJECT_ROOT: root,
        GIT_HTTP_EXPORT_ALL: '1',
        GIT_PROTOCOL: headers['git-protocol'],
        REMOTE_USER: user,
        REQUEST_METHOD: method,
        PATH_INFO: path,
        QUERY_STRING: query,
        CONTENT_TYPE: headers['content-type'],
        HTTP_CONTENT_ENCODING: headers['content-encoding'],
      },
    });
    request.pipe(backend.stdin.on('error', () => {}));
    const output = await buffer(backend.stdout);
    const headEnd = output.indexOf('\r\n\r\n');
    const lines = output.toString('latin1', 0, headEnd).split('\r\n');
    const { Status = '200', ...fields } = Object.fromEntries(lines.map((line) => line.split(': ')));
    response.writeHead(Number.parseInt(Status, 10), fields).end(output.subarray(headEnd + 4));
  };
  return { ...(await mockApi(respond, { name, streaming: true })), keys, git };
}
