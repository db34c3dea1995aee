import type { ComponentChildren, VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';

interface Titled {
  readonly title: string;
  readonly aside?: ComponentChildren;
  readonly children?: ComponentChildren;
}

/** Takes the focus as a page's load would, so that the keyboard and a screen reader start here. */
export function PageHead({ title, aside, children }: Titled): VNode {
  const heading = useRef<HTMLHeadingElement>(null);
  useEffect(() => {
    document.title = `${title} · NornGate`;
    heading.current?.focus();
  }, [title]);
  return (
    <div class="page-head">
      <div>
        <h1 ref={heading} tabIndex={-1}>
          {title}
        </h1>
        {children && <p class="muted">{children}</p>}
      </div>
      {aside}
    </div>
  );
}

export function Card({ title, aside, children }: Titled): VNode {
  return (
    <section class="card" aria-label={title}>
      <div class="card-head">
        <h2>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** Links, of which one is current. */
export function Tabs({
  label,
  current,
  options,
  hrefOf,
}: {
  label: string;
  current: string;
  options: Readonly<Record<string, string>>;
  hrefOf: (option: string) => string;
}): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {Object.entries(options).map(([option, name]) => (
        <a href={hrefOf(option)} aria-current={option === current}>
          {name}
        </a>
      ))}
    </nav>
  );
}

/** Leaves out what is absent. */
export function Facts({ of }: { of: Readonly<Record<string, ComponentChildren>> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(of).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

const TONES = {
  good: ['allow', 'approve', 'approved', 'committed', 'running', 'ready', 'reachable'],
  bad: ['deny', 'denied', 'failed', 'stopped', 'suspended', 'unreachable', 'destructive'],
  wary: ['timeout', 'pending', 'requested', 'unknown', 'approval', 'mutating'],
};

export function toneOf(word: string): string {
  return Object.entries(TONES).find(([, words]) => words.includes(word))?.[0] ?? 'plain';
}

export function Badge({ of }: { of: string }): VNode {
  return <span class={`badge ${toneOf(of)}`}>{of}</span>;
}

export function Meter({ label, value, max }: { label: string; value: number; max: number }): VNode {
  return <progress aria-label={label} value={value} max={max} />;
}

/** Gives a form's fields to `handle`, and keeps the browser from sending them anywhere. */
export function submitted(
  handle: (fields: Record<string, string>) => void,
): (event: Event) => void {
  return (event) => {
    event.preventDefault();
    const data = new FormData(event.currentTarget as HTMLFormElement);
    handle(Object.fromEntries(data) as Record<string, string>);
  };
}
