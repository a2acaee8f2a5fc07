import type { ComponentChildren } from "preact";
import { useArrival } from "../../ui/page";

interface Props {
  title: string;
  about: string;
  children: ComponentChildren;
}

export function Step({ title, about, children }: Props) {
  return (
    <section class="card step stack">
      <div>
        <h2 {...useArrival()}>{title}</h2>
        <p class="about">{about}</p>
      </div>
      {children}
    </section>
  );
}
