import { render, type VNode } from 'preact';
import { Approvals } from './approvals/approvals.tsx';
import { Ledger } from './ledger/ledger.tsx';
import { Request } from './ledger/request.tsx';
import { Operations } from './operations/operations.tsx';
import { Overview } from './overview/overview.tsx';
import { Brand } from './parts/brand.tsx';
import { PageHead } from './parts/layout.tsx';
import { Text } from './parts/text.tsx';
import { link, route } from './route.ts';
import { Runtime } from './runtime/runtime.tsx';
import { isAdvertised, isOffered, session, signOut } from './session.ts';
import { SignIn } from './sign-in/sign-in.tsx';

interface Page {
  readonly name: string;
  readonly View: () => VNode;
  readonly isListed: () => boolean;
}

const readsRecords = (): boolean => isOffered('records');
const PAGES = new Map<string, Page>([
  ['overview', { name: 'Overview', View: Overview, isListed: readsRecords }],
  ['approvals', { name: 'Approvals', View: Approvals, isListed: () => true }],
  [
    'ledger',
    {
      name: 'Ledger',
      View: () => (route.value.id ? <Request /> : <Ledger />),
      isListed: readsRecords,
    },
  ],
  ['operations', { name: 'Operations', View: Operations, isListed: readsRecords }],
  [
    'runtime',
    {
      name: 'Runtime',
      View: Runtime,
      isListed: () => isAdvertised('streams.logs') && isOffered('installation'),
    },
  ],
]);

function NoSuchPage(): VNode {
  return <PageHead title="No such page">Check the link, or choose a page above.</PageHead>;
}

function Console(): VNode {
  if (!session.value) return <SignIn />;
  const { identity, environment } = session.value;
  const listed = [...PAGES].filter(([, { isListed }]) => isListed());
  const current = route.value.page || (listed[0]?.[0] ?? '');
  const View = PAGES.get(current)?.View ?? NoSuchPage;
  return (
    <>
      <header class="top">
        <Brand />
        <span class="badge plain" title="The installation's environment">
          {environment}
        </span>
        <nav aria-label="Pages">
          {listed.map(([page, { name }]) => (
            <a href={link(page)} aria-current={page === current && 'page'}>
              {name}
            </a>
          ))}
        </nav>
        <span class="who muted">
          <Text of={identity?.principal} />
        </span>
        <button class="quiet" onClick={() => signOut()}>
          Sign out
        </button>
      </header>
      <main>
        <View />
      </main>
    </>
  );
}

render(<Console />, document.body);
