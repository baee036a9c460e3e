import { Search } from "lucide-react";
import {
  type ComponentProps,
  type ReactNode,
  useEffect,
  useEffectEvent,
  useId,
  useRef,
  useState,
} from "react";
import type { Form, FormValues } from "@/lib/form";
import { useShortcut } from "@/lib/keys";
import { t } from "@/lib/language";
import { TYPING_PAUSE_MS } from "@/lib/timing";

interface FieldProps {
  label: string;
  hint?: ReactNode;
  /** What someone else saved meanwhile. */
  theirs?: string;
  /** Spread the argument on the control. */
  children: (control: { id: string; "aria-describedby": string }) => ReactNode;
}

/** For a field that takes a name, an address or a command, which a phone must not correct. */
export const VERBATIM = { autoCapitalize: "off", autoCorrect: "off", spellCheck: false };

/** A control with its label. */
export function Field({ label, hint, theirs, children }: FieldProps) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {children({ id, "aria-describedby": `${id}-hint` })}
      <div id={`${id}-hint`} className="hint">
        {hint}
        {theirs !== undefined && (
          <p className="theirs text">
            <b>{t("Saved now: ", "현재 저장된 값: ")}</b>
            {theirs || t("(empty)", "(비어 있음)")}
          </p>
        )}
      </div>
    </div>
  );
}

interface Bound<Values extends FormValues> {
  form: Form<Values>;
  name: keyof Values & string;
  label: string;
  hint?: ReactNode;
}

type Rest<Tag extends "input" | "textarea" | "select"> = Omit<ComponentProps<Tag>, "form" | "name">;

function bind<Values extends FormValues>({ form, name, label, hint }: Bound<Values>) {
  const theirs = form.changedByOthers.includes(name) ? String(form.saved[name]) : undefined;
  const onChange = (event: { target: { value: string } }) =>
    form.set({ [name]: event.target.value } as Partial<Values>);
  return { field: { label, hint, theirs }, value: { value: String(form.values[name]), onChange } };
}

export function TextField<Values extends FormValues>(
  props: Bound<Values> & Rest<"input"> & { suggestions?: string[] },
) {
  const { form, name, label, hint, suggestions, ...rest } = props;
  const { field, value } = bind(props);
  const list = useId();
  return (
    <Field {...field}>
      {(control) => (
        <>
          <input autoComplete="off" list={suggestions && list} {...control} {...value} {...rest} />
          {suggestions && (
            <datalist id={list}>
              {suggestions.map((each) => (
                <option key={each} value={each} />
              ))}
            </datalist>
          )}
        </>
      )}
    </Field>
  );
}

export function TextArea<Values extends FormValues>(props: Bound<Values> & Rest<"textarea">) {
  const { form, name, label, hint, ...rest } = props;
  const { field, value } = bind(props);
  return <Field {...field}>{(control) => <textarea {...control} {...value} {...rest} />}</Field>;
}

/** A value and its label. */
export type Option = [value: string, label: string];

export function SelectField<Values extends FormValues>(
  props: Bound<Values> & Rest<"select"> & { options: Option[] },
) {
  const { form, name, label, hint, options, ...rest } = props;
  const { field, value } = bind(props);
  const theirs = options.find(([each]) => each === field.theirs)?.[1] ?? field.theirs;
  return (
    <Field {...field} theirs={theirs}>
      {(control) => (
        <select {...control} {...value} {...rest}>
          <Options options={options} chosen={value.value} />
        </select>
      )}
    </Field>
  );
}

export function CheckField<Values extends FormValues>({ form, name, label, hint }: Bound<Values>) {
  return (
    <label className="check">
      <input
        type="checkbox"
        checked={form.values[name] === true}
        onChange={(event) => form.set({ [name]: event.target.checked } as Partial<Values>)}
      />
      <span>
        {label}
        {hint && <span className="hint">{hint}</span>}
      </span>
    </label>
  );
}

/** A chosen value that is not among the options is added, so that the control never lies. */
function Options({ options, chosen }: { options: Option[]; chosen: string }) {
  const known = options.some(([value]) => value === chosen);
  const all: Option[] = known ? options : [...options, [chosen, chosen]];
  return all.map(([value, label]) => (
    <option key={value} value={value}>
      {label}
    </option>
  ));
}

interface FilterProps {
  label: string;
  value: string;
  onChange: (value: string) => void;
}

/** A choice in a toolbar. Its first option should say what it is, such as "All rooms". */
export function Filter({ label, value, onChange, options }: FilterProps & { options: Option[] }) {
  return (
    <select
      className="filter"
      aria-label={label}
      title={label}
      value={value}
      onChange={(event) => onChange(event.target.value)}
    >
      <Options options={options} chosen={value} />
    </select>
  );
}

/** Reports its text once the typing pauses. The key / leads to it. */
export function SearchBox({ label, value, onChange }: FilterProps) {
  const input = useRef<HTMLInputElement>(null);
  const [typed, setTyped] = useState<string>();
  const report = useEffectEvent((text: string) => {
    onChange(text);
    setTyped(undefined);
  });
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => report(typed), TYPING_PAUSE_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  useShortcut("/", () => input.current?.focus());
  return (
    <div className="search-box">
      <Search aria-hidden />
      <input
        ref={input}
        type="search"
        aria-label={label}
        placeholder={label}
        value={typed ?? value}
        onChange={(event) => setTyped(event.target.value)}
        // Inside a form, it would save that.
        onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
      />
    </div>
  );
}
