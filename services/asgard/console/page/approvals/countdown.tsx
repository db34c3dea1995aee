import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { timeLeft } from '../../../../core/text/time-left.ts';

export function Countdown({ to }: { to: string }): VNode {
  const [left, setLeft] = useState(timeLeft(to));
  useEffect(() => {
    const timer = setInterval(() => setLeft(timeLeft(to)), 1000);
    return () => clearInterval(timer);
  }, [to]);
  return <time dateTime={to}>{left} left</time>;
}
