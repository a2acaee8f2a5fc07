import { useLayoutEffect, useState } from "preact/hooks";
import { logIn, loginLapsed } from "../api/client";
import mark from "../mark.svg";
import { useStore } from "../store";
import { Field, Form } from "../ui/form";
import { Note } from "../ui/states";
import { Button, TaskError, useTask } from "../ui/task";

export function Login() {
  const [user, setUser] = useState("");
  const [password, setPassword] = useState("");
  const lapsed = useStore(loginLapsed);
  const task = useTask();
  useLayoutEffect(() => {
    document.title = "Log in · Tarn";
    document.querySelector("input")?.focus();
  }, []);
  return (
    <main class="alone">
      <div class="card login">
        <img src={mark} alt="" />
        <h1>Log in to Tarn</h1>
        <Form onSubmit={() => task.start(() => logIn(user, password))}>
          {lapsed && !task.error && <Note tone="plain">Your login has ended. Log in again.</Note>}
          <Field label="User" autocomplete="username" required value={user} onChange={setUser} />
          <Field
            label="Password"
            secret
            autocomplete="current-password"
            required
            value={password}
            onChange={setPassword}
          />
          <TaskError task={task} />
          <Button kind="primary" busy={task.busy}>
            Log in
          </Button>
        </Form>
      </div>
      <p class="footnote">
        The first user is <code>admin</code>. Its password is <code>$TARN_ADMIN_PASSWORD</code>, or
        the one that <code>tarn serve</code> printed at its first start.
      </p>
      <a class="footnote" href="licences.txt">
        Licences
      </a>
    </main>
  );
}
