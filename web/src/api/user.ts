import { createContext } from "preact";
import { useContext } from "preact/hooks";

/** It decides only what is offered. The server checks every request itself. */
export interface User {
  name: string;
  admin: boolean;
  /** The system tables that the user may read. */
  readable: string[];
}

export const UserContext = createContext<User>({ name: "", admin: false, readable: [] });

export function useUser(): User {
  return useContext(UserContext);
}

export function useMayRead(systemTable: string): boolean {
  return useUser().readable.includes(systemTable);
}
