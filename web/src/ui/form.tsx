import type { ComponentChildren, InputHTMLAttributes } from "preact";
import { useId } from "preact/hooks";

interface FormProps {
  onSubmit: () => void;
  children: ComponentChildren;
}

export function Form({ onSubmit, children }: FormProps) {
  const submit = (event: Event) => {
    event.preventDefault();
    onSubmit();
  };
  return (
    <form class="stack" onSubmit={submit}>
      {children}
    </form>
  );
}

interface FieldProps extends Pick<
  InputHTMLAttributes,
  "autocomplete" | "placeholder" | "required" | "pattern"
> {
  label: string;
  hint?: ComponentChildren;
  secret?: boolean;
  value: string;
  onChange: (value: string) => void;
}

export function Field({ label, hint, secret, onChange, ...given }: FieldProps) {
  const id = useId();
  const input = {
    id,
    autocomplete: "off",
    spellcheck: false,
    "aria-describedby": hint ? `${id}-hint` : undefined,
    onInput: (event: { currentTarget: HTMLInputElement }) => onChange(event.currentTarget.value),
    ...given,
  };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {secret ? <input type="password" {...input} /> : <input type="text" {...input} />}
      {hint && <small id={`${id}-hint`}>{hint}</small>}
    </div>
  );
}

interface CheckboxProps {
  checked: boolean;
  disabled?: boolean;
  onChange: (checked: boolean) => void;
  children: ComponentChildren;
}

export function Checkbox({ onChange, children, ...input }: CheckboxProps) {
  return (
    <label class="checkbox">
      <input
        type="checkbox"
        {...input}
        onChange={(event) => onChange(event.currentTarget.checked)}
      />
      <span>{children}</span>
    </label>
  );
}

interface ChoiceProps<T> {
  legend: string;
  options: { value: T; title: string; about?: ComponentChildren }[];
  value: T;
  onChange: (value: T) => void;
}

export function Choice<T extends string>({ legend, options, value, onChange }: ChoiceProps<T>) {
  const name = useId();
  return (
    <fieldset class="choice">
      <legend>{legend}</legend>
      {options.map((option) => (
        <label key={option.value}>
          <input
            type="radio"
            name={name}
            checked={option.value === value}
            onChange={() => onChange(option.value)}
          />
          <span>
            {option.title} {option.about && <small>{option.about}</small>}
          </span>
        </label>
      ))}
    </fieldset>
  );
}
