import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";

/** A heading that takes the focus as it appears, so that the keyboard goes on from there. */
export function useArrival() {
  const heading = useRef<HTMLHeadingElement>(null);
  useLayoutEffect(() => {
    heading.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, []);
  return { ref: heading, tabIndex: -1 };
}

interface PageProps {
  title: string;
  parent?: { title: string; href: string };
  about?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Page({ title, parent, about, actions, children }: PageProps) {
  useLayoutEffect(() => {
    document.title = `${title} · Tarn`;
  }, [title]);
  return (
    <div class="page">
      <div class="page-head">
        <div>
          {parent && (
            <a class="parent" href={parent.href}>
              {parent.title}
            </a>
          )}
          <h1 {...useArrival()}>{title}</h1>
          {about && <p class="about">{about}</p>}
        </div>
        <div class="actions">{actions}</div>
      </div>
      {children}
    </div>
  );
}

interface CardProps {
  title: string;
  aside?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, aside, children }: CardProps) {
  const id = useId();
  return (
    <section class="card" aria-labelledby={id}>
      <div class="card-head">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

export function Figures({ figures }: { figures: Record<string, ComponentChildren> }) {
  return (
    <dl class="figures">
      {Object.entries(figures).map(([name, value]) => (
        <div>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
