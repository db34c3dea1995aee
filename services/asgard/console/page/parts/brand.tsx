import type { VNode } from 'preact';

const ICON = document.querySelector<HTMLLinkElement>('link[rel=icon]')?.href;

export function Brand(): VNode {
  return (
    <span class="brand">
      <img src={ICON} alt="" width={28} height={28} />
      NornGate
    </span>
  );
}
