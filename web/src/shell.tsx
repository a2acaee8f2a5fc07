import type { ComponentChildren } from "preact";
import { logOut, messageOf } from "./api/client";
import { useUser } from "./api/user";
import mark from "./mark.svg";
import { link, route } from "./route";
import { useStore } from "./store";
import { switchTheme, theme } from "./theme";
import { Icon, type IconName } from "./ui/icon";
import { tell, Toast } from "./ui/toast";

interface Place {
  page: string;
  title: string;
  icon: IconName;
  needs?: string;
}

const PLACES: Place[] = [
  { page: "", title: "Overview", icon: "pulse" },
  { page: "tables", title: "Tables", icon: "table" },
  { page: "sql", title: "Worksheet", icon: "code" },
  { page: "queues", title: "Queues", icon: "inbox", needs: "queues" },
  { page: "dynamic", title: "Dynamic tables", icon: "refresh", needs: "dynamic_tables" },
  { page: "agents", title: "Agents", icon: "shield", needs: "agents" },
];

export function Shell({ children }: { children: ComponentChildren }) {
  const user = useUser();
  const [page = ""] = useStore(route);
  const here = page === "mirrors" || page === "new" ? "" : page;
  const dark = useStore(theme) === "dark";
  const leave = () => void logOut().catch((error: unknown) => tell(messageOf(error), "bad"));
  return (
    <div class="shell">
      <button class="skip" onClick={() => document.querySelector("h1")?.focus()}>
        Skip to the content
      </button>
      <header class="side">
        <div class="brand">
          <img src={mark} alt="" /> Tarn
        </div>
        <nav aria-label="Pages">
          {PLACES.filter(({ needs }) => !needs || user.readable.includes(needs)).map((place) => (
            <a href={link(place.page)} aria-current={place.page === here ? "page" : undefined}>
              <Icon name={place.icon} /> {place.title}
            </a>
          ))}
        </nav>
        <div class="account">
          <span class="who">{user.name}</span>
          <IconButton
            icon={dark ? "sun" : "moon"}
            label={dark ? "Use the light theme" : "Use the dark theme"}
            onClick={switchTheme}
          />
          <IconButton icon="exit" label="Log out" onClick={leave} />
        </div>
      </header>
      <main>{children}</main>
      <Toast />
    </div>
  );
}

function IconButton(props: { icon: IconName; label: string; onClick: () => void }) {
  return (
    <button class="quiet" aria-label={props.label} title={props.label} onClick={props.onClick}>
      <Icon name={props.icon} />
    </button>
  );
}
