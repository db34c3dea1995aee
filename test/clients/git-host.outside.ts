// A real Gitea, around examples/git-host. Each test runs with gitea-js and with Octokit.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { Octokit } from '@octokit/rest';
import { giteaApi } from 'gitea-js';
import { startGitea } from '../outside/gitea.ts';
import { INSTALL_MS } from '../outside/tools.ts';
import { keyOf } from '../support/config.ts';
import { send } from '../support/http.ts';
import { until } from '../support/wait.ts';
import { failureOf, startExample } from './example.ts';

const SHOP = ['acme', 'shop'];
const base64 = (text) => Buffer.from(text).toString('base64');

let server, stack, direct, gitea, octokit;
beforeAll(async () => {
  server = await startGitea();
  direct = giteaApi(server.url, { token: server.token });
  for (const name of ['shop', 'vault'])
    await direct.user.createCurrentUserRepo({ name, auto_init: true, private: true });
  stack = await startExample('git-host', server.url, { 'git-token': server.token });
  gitea = giteaApi(stack.gateway, { token: keyOf('huginn') });
  // It logs each refusal, which here is expected.
  const log = { debug() {}, info() {}, warn() {}, error() {} };
  octokit = new Octokit({ baseUrl: `${stack.gateway}/api/v1`, auth: keyOf('huginn'), log });
}, INSTALL_MS);

const at = ([owner, repo]) => ({ owner, repo });
const CLIENTS = {
  'gitea-js': {
    openIssue: (repo, title) => gitea.repos.issueCreateIssue(...repo, { title }),
    branch: (repo, name) => gitea.repos.repoCreateBranch(...repo, { new_branch_name: name }),
    readBranch: (repo, name) => gitea.repos.repoGetBranch(...repo, encodeURIComponent(name)),
    write: (repo, path, body) =>
      gitea.repos.repoCreateFile(...repo, encodeURIComponent(path), body),
    change: (repo, path, body) =>
      gitea.repos.repoUpdateFile(...repo, encodeURIComponent(path), body),
    read: (repo, path, ref) =>
      gitea.repos.repoGetContents(...repo, encodeURIComponent(path), { ref }),
    propose: (repo, body) => gitea.repos.repoCreatePullRequest(...repo, body),
    merge: (repo, number, body) => gitea.repos.repoMergePullRequest(...repo, number, body),
    problemOf: ({ error }) => error,
  },
  octokit: {
    openIssue: (repo, title) => octokit.issues.create({ ...at(repo), title }),
    // Gitea has other endpoints than GitHub for a new branch, a new file and a merge.
    branch: (repo, name) =>
      octokit.request('POST /repos/{owner}/{repo}/branches', {
        ...at(repo),
        new_branch_name: name,
      }),
    readBranch: (repo, branch) => octokit.repos.getBranch({ ...at(repo), branch }),
    write: (repo, path, body) =>
      octokit.request('POST /repos/{owner}/{repo}/contents/{path}', { ...at(repo), path, ...body }),
    change: (repo, path, body) =>
      octokit.repos.createOrUpdateFileContents({ ...at(repo), path, ...body }),
    read: (repo, path, ref) => octokit.repos.getContent({ ...at(repo), path, ref }),
    propose: (repo, body) => octokit.pulls.create({ ...at(repo), ...body }),
    merge: (repo, number, body) =>
      octokit.request('POST /repos/{owner}/{repo}/pulls/{number}/merge', {
        ...at(repo),
        number,
        ...body,
      }),
    problemOf: ({ response }) => response.data,
  },
};

const headOf = async (branch) => (await direct.repos.repoGetBranch(...SHOP, branch)).data.commit.id;
const pull = async (number) => (await direct.repos.repoGetPullRequest(...SHOP, number)).data;

describe.each(Object.entries(CLIENTS))('%s', (name, client) => {
  const reasonOf = async (call) => client.problemOf(await failureOf(call)).reason;
  const file = (branch) => ({ branch, content: base64('text'), message: 'Add a file' });

  async function propose(topic) {
    const head = `agent/${name}-${topic}`;
    await client.branch(SHOP, head);
    await client.write(SHOP, `${name}/${topic}.md`, file(head));
    const { number } = (await client.propose(SHOP, { title: topic, head, base: 'main' })).data;
    await until(async () => (await pull(number)).mergeable);
    const body = { Do: 'merge', head_commit_id: await headOf(head) };
    return { head, number, merge: (repo = SHOP) => client.merge(repo, number, body) };
  }

  test('an issue is opened freely', async () => {
    const { status, data } = await client.openIssue(SHOP, `From ${name}`);
    expect(status).toBe(201);
    expect((await direct.repos.issueGetIssue(...SHOP, data.number)).data.title).toBe(
      `From ${name}`,
    );
  });

  test('a merge happens only with approval', async () => {
    const unwanted = await propose('unwanted');
    const main = await headOf('main');
    expect(await reasonOf((await stack.held(unwanted.merge())).deny())).toBe('denied-by-approver');

    const wanted = await propose('wanted');
    const approval = await stack.held(wanted.merge());
    expect(await headOf('main')).toBe(main);
    expect((await approval.approve()).status).toBe(200);
    expect([(await pull(unwanted.number)).merged, (await pull(wanted.number)).merged]).toEqual([
      false,
      true,
    ]);
  });

  test('a commit that is added while the merge waits is not merged', async () => {
    const { head, number, merge } = await propose('moved');
    const main = await headOf('main');
    const asked = failureOf(merge());
    await stack.held(asked);
    await client.write(SHOP, 'slipped-in.md', file(head));
    const moved = await headOf(head);
    await until(async () => {
      const now = await pull(number);
      return now.mergeable && now.head.sha === moved;
    });
    await stack.decide((await stack.waiting())[0].approvalId, 'approve');
    const first = await asked;
    // On a slow machine the wait is over by now, and the agent asks again.
    const error = first.status === 408 ? await failureOf(merge()) : first;
    expect([error.status, client.problemOf(error).message]).toEqual([409, 'head out of date']);
    expect(await headOf('main')).toBe(main);
  });

  test('a file and a branch whose names go as %2F are written and read', async () => {
    const branch = `agent/${name}-slashes`;
    await client.branch(SHOP, branch);
    const written = await client.write(SHOP, 'docs/Deep/a b.md', file(branch));
    const next = { ...file(branch), sha: written.data.content.sha, content: base64('more') };
    const changed = await client.change(SHOP, 'docs/Deep/a b.md', next);
    const read = await client.read(SHOP, 'docs/Deep/a b.md', branch);
    for (const { url } of [written, changed, read])
      expect(url).toContain('/docs%2FDeep%2Fa%20b.md');
    expect(read.data).toMatchObject({ path: 'docs/Deep/a b.md', content: base64('more') });
    expect(await client.readBranch(SHOP, branch)).toMatchObject({
      url: expect.stringContaining('/agent%2F'),
      data: { name: branch },
    });
    expect(await reasonOf(client.write(SHOP, '.gitea/workflows/a.yaml', file(branch)))).toBe(
      'denied-by-rule',
    );
  });

  test('the default branch cannot be written, by name or by default', async () => {
    const main = await headOf('main');
    for (const branch of ['main', undefined, ''])
      expect(await reasonOf(client.write(SHOP, 'direct.md', file(branch)))).toBe(
        'no-matching-rule',
      );
    expect(await headOf('main')).toBe(main);
  });

  test("another letter case of a repository's name gets the same verdict", async () => {
    const [shop, vault] = [
      ['ACME', 'Shop'],
      ['Acme', 'VAULT'],
    ];
    expect((await client.openIssue(shop, 'In capitals')).status).toBe(201);
    expect((await direct.repos.repoGet(...vault)).data.full_name).toBe('acme/vault');
    for (const repo of [vault, ['acme', 'vault']])
      expect(await reasonOf(client.read(repo, 'README.md'))).toBe('denied-by-rule');

    const { number, merge } = await propose('capitals');
    const approval = await stack.held(merge(shop));
    expect(approval.request.resource).toBe(`merge:acme/shop/${number}`);
    expect(await reasonOf(approval.deny())).toBe('denied-by-approver');
  });
});

test('pagination stays behind the gate', async () => {
  for (const title of ['a', 'b', 'c']) await direct.repos.issueCreateIssue(...SHOP, { title });
  const all = await direct.repos.issueListIssues(...SHOP, { limit: 50 });
  const linksOf = async ({ repos }) =>
    (await repos.issueListIssues(...SHOP, { limit: 1, page: 2 })).headers.get('link');
  const own = await linksOf(direct);
  expect(own.split(`<${server.url}/`)).toHaveLength(5);
  expect(await linksOf(gitea)).toBe(own.replaceAll(server.url, stack.gateway));

  const verdicts = [];
  const numbers = await octokit.paginate(
    octokit.issues.listForRepo,
    { ...at(SHOP), limit: 2 },
    ({ headers, data }) => {
      verdicts.push(headers['x-norngate-verdict']);
      return data.map(({ number }) => number);
    },
  );
  const ascending = (list) => list.toSorted((a, b) => a - b);
  expect(ascending(numbers)).toEqual(ascending(all.data.map(({ number }) => number)));
  expect(verdicts).toEqual(Array(Math.ceil(numbers.length / 2)).fill('allow'));
});

test("a form that names the agent's branch is refused, as Gitea would write the default", async () => {
  const path = '/api/v1/repos/acme/shop/contents/by-form.md';
  const body = `branch=agent/a&content=${base64('abc')}`;
  const headers = { 'content-type': 'application/x-www-form-urlencoded' };
  const main = await headOf('main');
  expect((await stack.write(path, body, { headers })).json.reason).toBe('denied-by-rule');
  expect(await headOf('main')).toBe(main);

  await send(server.url, path, {
    method: 'POST',
    body,
    headers: { ...headers, authorization: `token ${server.token}` },
  });
  expect(await headOf('main')).not.toBe(main);
});
