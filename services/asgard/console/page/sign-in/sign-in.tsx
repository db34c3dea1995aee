import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import { openSession } from '../api/machine.ts';
import { useAction } from '../api/use-action.ts';
import { Brand } from '../parts/brand.tsx';
import { PageHead, submitted } from '../parts/layout.tsx';
import { Underway } from '../parts/states.tsx';
import { route } from '../route.ts';
import { session, signInNotice } from '../session.ts';
import { beginSignIn, finishSignIn, isBackFromIssuer, ISSUERS } from './oidc.ts';

async function signIn(token: string): Promise<void> {
  if (!/^[ -~]+$/.test(token)) throw new Error('That is no key. Copy it again, whole.');
  session.value = await openSession(token);
}

export function SignIn(): VNode {
  const action = useAction<void>();
  useEffect(() => {
    if (isBackFromIssuer()) action.run(async () => signIn(await finishSignIn()));
  }, []);
  const isForApproval = route.value.page === 'approvals' && route.value.id;
  return (
    <main class="sign-in">
      <Brand />
      <div class="card">
        <PageHead title="Sign in">
          {isForApproval
            ? 'The approval opens as soon as you have.'
            : 'To decide approvals, and see what the gates did.'}
        </PageHead>
        {signInNotice.value && (
          <p class="notice wary" role="alert">
            {signInNotice.value}
          </p>
        )}
        {ISSUERS.map((issuer) => (
          <button class="primary" onClick={() => action.run(() => beginSignIn(issuer))}>
            Sign in with {issuer.name}
          </button>
        ))}
        {ISSUERS.length > 0 && <p class="or">or</p>}
        <form
          class="stack"
          onSubmit={submitted(({ key = '' }) => action.run(() => signIn(key.trim())))}
        >
          <label>
            API key or token
            <input name="key" type="password" autocomplete="off" required />
          </label>
          <button class={ISSUERS.length > 0 ? '' : 'primary'}>Sign in with the key</button>
        </form>
        <Underway action={action} />
      </div>
      <p class="muted">
        On your own machine, <code>norngate up</code> prints where the keys are. This page keeps
        yours in memory only, so a reload signs you out.
      </p>
    </main>
  );
}
