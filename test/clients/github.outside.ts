// Octokit's own methods, around examples/git-host/github. GitHub cannot run here, so a stand-in gives
// its documented answers where Gitea's differ: links by a repository's number, refs, and merges by PUT.
import { beforeAll, expect, test } from '@jest/globals';
import { Octokit } from '@octokit/rest';
import { keyOf } from '../support/config.ts';
import { startUpstream } from '../support/upstream.ts';
import { failureOf, startExample } from './example.ts';

const shop = { owner: 'acme', repo: 'shop' };
const sha = 'a'.repeat(40);

let github, stack, octokit;
beforeAll(async () => {
  github = await startUpstream();
  stack = await startExample('git-host/github', github.url, { 'git-token': 'of-the-gate' });
  const log = { debug() {}, info() {}, warn() {}, error() {} };
  octokit = new Octokit({ baseUrl: stack.gateway, auth: keyOf('huginn'), log });
});

const answer = (status, body, headers) => (response) =>
  response
    .writeHead(status, { 'content-type': 'application/json', ...headers })
    .end(JSON.stringify(body));

test('pagination follows links that name the repository by its number, through the gate', async () => {
  const next = '/repositories/123456/issues?page=2';
  const link = `<${github.url}${next}>; rel="next", <${github.url}${next}>; rel="last"`;
  github.on('/repos/acme/shop/issues', answer(200, [{ number: 2 }], { link }), 'GET');
  github.on(next, answer(200, [{ number: 1 }]), 'GET');
  expect(await octokit.paginate(octokit.issues.listForRepo, shop)).toEqual([
    { number: 2 },
    { number: 1 },
  ]);
  expect(github.seen.at(-1)).toMatchObject({
    url: next,
    headers: { authorization: 'Bearer of-the-gate' },
  });
});

test("an issue is opened freely, and its Location is the gate's", async () => {
  const path = '/repos/acme/shop/issues';
  github.on(path, answer(201, { number: 3 }, { location: `${github.url}${path}/3` }));
  const { headers } = await octokit.issues.create({ ...shop, title: 'The basket is slow' });
  expect(headers.location).toBe(`${stack.gateway}${path}/3`);
});

test('a branch is made, written and proposed, and %2F arrives as it was sent', async () => {
  const from = github.seen.length;
  const branch = 'agent/basket';
  await octokit.git.getRef({ ...shop, ref: 'heads/main' });
  await octokit.git.createRef({ ...shop, ref: `refs/heads/${branch}`, sha });
  const file = { ...shop, branch, path: 'src/Basket.ts', message: 'Change' };
  await octokit.repos.createOrUpdateFileContents({ ...file, content: 'YQ==' });
  await octokit.repos.deleteFile({ ...file, sha });
  await octokit.pulls.create({ ...shop, title: 'Faster', head: branch, base: 'main' });
  expect(github.seen.slice(from).map(({ method, url }) => `${method} ${url}`)).toEqual([
    'GET /repos/acme/shop/git/ref/heads%2Fmain',
    'POST /repos/acme/shop/git/refs',
    'PUT /repos/acme/shop/contents/src%2FBasket.ts',
    'DELETE /repos/acme/shop/contents/src%2FBasket.ts',
    'POST /repos/acme/shop/pulls',
  ]);
});

test.each(['acme/shop', 'ACME/Shop'])('a merge in %s happens only with approval', async (name) => {
  const [owner, repo] = name.split('/');
  const path = `/repos/${name}/pulls/7/merge`;
  github.on(path, answer(200, { merged: true }));
  const approval = await stack.held(octokit.pulls.merge({ owner, repo, pull_number: 7, sha }));
  expect(github.writes(path)).toEqual([]);
  expect((await approval.approve()).data).toEqual({ merged: true });
  expect(github.writes(path)).toHaveLength(1);
});

test("a refusal is Octokit's usual error, with our reason", async () => {
  expect(await failureOf(octokit.repos.get({ owner: 'acme', repo: 'Vault' }))).toMatchObject({
    name: 'HttpError',
    status: 403,
    message: expect.stringContaining('Agents work on acme/shop only.'),
  });
});

test('so is one that comes after the rules have passed it', async () => {
  const merge = octokit.pulls.merge({ ...shop, pull_number: 7, merge_method: 'squash' });
  expect(await failureOf(merge)).toMatchObject({
    message: expect.stringContaining("must have required property 'sha'"),
    response: { data: { reason: 'schema-violation' } },
  });
  const issue = octokit.issues.create({ ...shop, title: 'Urgent', assignees: ['sigrun'] });
  expect((await failureOf(issue)).message).toContain('must NOT have additional properties');
});
